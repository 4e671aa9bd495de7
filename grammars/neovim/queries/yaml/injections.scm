; extends

(block_mapping_pair
  key: (flow_node) @_name
  value: (block_node (block_scalar "|") @injection.content)
  (#eq? @_name "yaml")
  (#kubestage-body! @injection.content)
  (#set! injection.language "yaml"))

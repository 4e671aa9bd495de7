(pair
  key: (property_identifier) @_name
  value: [(template_string) @injection.content (array (template_string) @injection.content)]
  (#eq? @_name "yaml")
  (#set! injection.language "yaml"))

; extends

(pair
  key: (property_identifier) @_name
  value: [(template_string) @injection.content (array (template_string) @injection.content)]
  (#eq? @_name "yaml")
  (#offset! @injection.content 0 1 0 -1)
  (#set! injection.include-children)
  (#set! injection.language "yaml"))

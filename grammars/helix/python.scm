(keyword_argument
  name: (identifier) @_name
  value: [
    (string (string_start) . [(string_content) (interpolation)]+ @injection.content . (string_end))
    (list (string (string_start) . [(string_content) (interpolation)]+ @injection.content . (string_end)))
  ]
  (#eq? @_name "yaml")
  (#set! injection.include-children)
  (#set! injection.language "yaml"))

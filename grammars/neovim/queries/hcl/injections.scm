; extends

([
  (attribute
    (identifier) @_name
    (expression (template_expr (heredoc_template) @injection.content)))
  (attribute
    (identifier) @_name
    (expression (collection_value (tuple (expression (template_expr (heredoc_template) @injection.content))))))
  (function_call
    (identifier) @_name
    (function_arguments (expression (template_expr (heredoc_template) @injection.content))))
  ]
  (#any-of? @_name "yaml_body" "values" "yamldecode")
  (#kubestage-body! @injection.content)
  (#set! injection.include-children)
  (#set! injection.language "yaml"))

((heredoc_template (heredoc_start) . (heredoc_identifier) @_marker) @injection.content
  (#any-of? @_marker "YAML" "YML")
  (#kubestage-body! @injection.content)
  (#set! injection.include-children)
  (#set! injection.language "yaml"))

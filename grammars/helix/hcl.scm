; The HCL parser leaves out the indentation of a heredoc's first line, and YAML does not parse without it.
; The grammar of Java properties marks `key: value` and comments at any indentation, so it stands in.
([
  (attribute
    (identifier) @_name
    (expression (template_expr (heredoc_template (template_literal) @injection.content))))
  (attribute
    (identifier) @_name
    (expression
      (collection_value (tuple (expression (template_expr (heredoc_template (template_literal) @injection.content)))))))
  (function_call
    (identifier) @_name
    (function_arguments (expression (template_expr (heredoc_template (template_literal) @injection.content)))))
  ]
  (#any-of? @_name "yaml_body" "values" "yamldecode")
  (#set! injection.language "properties"))

(heredoc_template
  (heredoc_start) . (heredoc_identifier) @_marker
  (template_literal) @injection.content
  (#any-of? @_marker "YAML" "YML")
  (#set! injection.language "properties"))

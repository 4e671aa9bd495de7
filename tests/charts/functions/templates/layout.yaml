{{- range list "a" "b" }}
--- # a comment
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ . }}}
data:
  kept: |+
    text
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: last-line
data:
  text: |
    {{- "one\ntwo" | nindent 4 -}}

{{ define "child.owner" }}child{{ end }}
{{ include "common.dump" . }}

{{ define "child.owner" }}parent{{ end }}

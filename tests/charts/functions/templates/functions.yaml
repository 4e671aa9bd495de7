apiVersion: v1
kind: ConfigMap
metadata:
  name: functions
data:
  results: |
    = {{ .Values.big }} {{ .Values.small }} {{ .Values.ratio }} {{ int .Values.big }} {{ 1.0 }} {{ 0x10 }} {{ 0x1p10 }} {{ -0x1.8p-1 }} {{ 1_000 }} {{ 'a' }} {{ 1e6 }} {{ 123456.0 }}
    = [{{ .Values.missing }}] [{{ (.Values.missing).deeper }}] {{ toString .Values.missing }} {{ .Values.names }} {{ .Values.nested }}
    = {{ quote .Values.missing }} {{ quote 1 "a\"b\n" }} {{ squote "a" 2 }} {{ cat "a" 1 nil "b" }} {{ print 1 2 "a" 3 }}
    = {{ printf "%s-%d %q %v %t %05d %-4s| %.2f %x %% %.2s" "a" 3 "q" .Values.small true 42 "ab" 1.239 255 "xyz" }}
    = {{ and 1 0 2 }} {{ or 0 "" "x" }} {{ not "" }} {{ "a" | and 1 }} {{ or true (fail "never") }} {{ eq 1 2 1 }} {{ ne "a" "b" }} {{ lt 1 2 }} {{ ge "b" "a" }}
    = {{ default "d" "" }} {{ default "d" 0 }} {{ default "d" "x" }} {{ coalesce "" nil 3 }} {{ ternary "y" "n" false }} {{ empty dict }} {{ any 0 1 }} {{ all 1 0 }}
    = {{ kindOf .Values.small }} {{ kindOf .Values.names }} {{ kindIs "invalid" .Values.nothing }} {{ typeOf .Values.nested.a }} {{ typeIs "string" "a" }}
    = {{ trunc 3 "abcdef" }} {{ trunc -2 "abcdef" }} {{ substr 1 3 "abcdef" }} {{ trimAll "-" "--a-" }} {{ trimSuffix "-" "a--" }} {{ trimPrefix "v" "v1" }} {{ trim " a " }}
    = {{ upper "a" }} {{ title "foo bar-baz" }} {{ untitle "Foo Bar" }} {{ snakecase "HTTPServerName" }} {{ kebabcase "fooBar" }} {{ camelcase "foo_bar" }} {{ nospace "a b" }}
    = {{ replace "." "-" "a.b.c" }} {{ repeat 2 "ab" }} {{ contains "b" "abc" }} {{ hasPrefix "a" "abc" }} {{ hasSuffix "a" "abc" }} {{ plural "one" "many" 2 }}
    = {{ splitList "," "a,,b" }} {{ (split "/" "a/b")._1 }} {{ (splitn ":" 2 "a:b:c")._1 }} {{ join "+" (list 1 "a" nil) }} {{ splitList "" "ab" }}
    = {{ base "a/b.txt" }} {{ dir "a/b/c" }} {{ dir "c" }} {{ ext "a/b.tar.gz" }} {{ clean "a/../../b//c/." }}
    = {{ first .Values.names }} {{ rest .Values.names }} {{ initial (list 1 2) }} {{ reverse (list 1 2) }} {{ .Values.names | uniq | compact | sortAlpha }} {{ without (list 1 2) 1 }}
    = {{ has "a" .Values.names }} {{ append (list 1) 2 }} {{ prepend (list 1) 2 }} {{ concat (list 1) (list 2 3) }} {{ slice (list 1 2 3) 1 }} {{ chunk 2 (list 1 2 3) }} {{ len .Values.names }} {{ index .Values.nested "a" "e" 0 }} {{ mustLast (list 1 2) }}
    = {{ $d := dict "a" 1 "b" 2 }}{{ include "mark" $d }}{{ $_ := unset $d "a" }}{{ $d }} {{ keys $d | sortAlpha }} {{ hasKey $d "a" }} [{{ get $d "z" }}] {{ pick $d "b" }} {{ omit $d "b" }} {{ pluck "b" $d $d }}
    = {{ dig "a" "b" "none" .Values.nested }} {{ dig "a" "z" "none" .Values.nested }} {{ deepEqual (list 1) (list 1) }} {{ hasKey .Values "nothing" }}
    = {{ merge (deepCopy .Values.nested) (dict "a" (dict "b" 9 "c" "x" "d" true "e" (list 2) "g" nil) "h" 1 "i" "") | toJson }}
    = {{ mergeOverwrite (deepCopy .Values.nested) (dict "a" (dict "b" 0 "c" "x" "e" list "g" nil) "f" "") | toJson }}
    = {{ mergeOverwrite (deepCopy .Values.nested) (dict "a" nil "f" (dict "k" 1)) | toJson }} {{ mergeOverwrite (deepCopy .Values.nested) (dict "a" "text" "f" nil) | toJson }}
    = {{ merge (dict "a" dict "b" "" "c" nil "d" "x") (dict "a" "text" "b" (dict "k" 1) "c" (dict "k" 1) "d" (dict "k" 1)) | toJson }}
    = {{ add 1 "2" 3.9 }} {{ sub 1 3 }} {{ mul 2 .Values.small }} {{ div 7 2 }} {{ mod 7 2 }} {{ max 1 5 }} {{ min 1 5 }} {{ add1 1 }} {{ addf 0.1 0.2 }} {{ mulf 1.5 2 }} {{ divf 1 4 }} {{ ceil 1.2 }} {{ round 1.256 2 }} {{ int "12" }} {{ int "1Gi" }} {{ atoi "7" }} {{ float64 "1.5" }}
    = {{ until 3 }} {{ untilStep 6 0 -2 }} {{ range $i := 2 }}{{ $i }}{{ end }} {{ include "countdown" 3 }}
    = {{ $n := 0 }}{{ range $i, $v := .Values.names }}{{ if eq $v "a" }}{{ continue }}{{ else if eq $v "c" }}{{ break }}{{ end }}{{ $n = add $n 10 $i }}{{ end }}{{ $n }} {{ range list }}x{{ else }}none{{ end }} {{ with 0 }}a{{ else with 5 }}{{ . }}{{ end }}
    = {{ regexMatch "^v\\d+$" "v12" }} {{ regexFind "[\\w.]+" " a.b c" }} {{ regexFindAll "\\d" "1a2b3" 2 }} {{ regexReplaceAll "(a+)b" "aab" "${1}c" }} {{ regexReplaceAllLiteral "a" "ab" "$1" }} {{ regexSplit "\\s+" "a  b c" -1 }} {{ regexQuoteMeta "a.b-c" }}
    = {{ range list ">=1.19-0" "<1.25.0-0" "^1.2.x" "~1.22" ">= 1.10, < 1.22 || 2.x" "1.20 - 1.22" "!=1.22.3" ">1.22" "<=1.22" "*" "=1.22" "^0.2" }}{{ semverCompare . "v1.22.3" }},{{ semverCompare . "1.22.3-gke.1" }} {{ end }}{{ (semver "v1.2.3-rc.1").Minor }} {{ (semver "1.2.3").Compare (semver "1.3") }}
    = {{ toJson (dict "b" "<a&b>" "a" (list 1.5 .Values.big nil)) }} {{ toRawJson "<" }} {{ toPrettyJson (dict "a" (list 1) "b" dict) | quote }} {{ (fromYaml "a: [1, yes]").a }} {{ (fromJson "{\"a\": 1}").a }} {{ fromYamlArray "- a" }} {{ hasKey (fromYaml "text") "Error" }} {{ "a" | b64enc | b64dec }}
    = {{ tpl .Values.greeting . }} {{ tpl "{{ define \"own\" }}x{{ end }}{{ include \"own\" . }}" . }} {{ required "why" .Values.small }} {{ block "inline" 7 }}<{{ . }}>{{ end }}
    = {{ .Chart.Name }} {{ .Chart.Version }} {{ .Chart.AppVersion }} {{ .Chart.Annotations.team }} {{ .Release.Namespace }} {{ .Release.Service }} {{ .Release.IsInstall }} {{ .Template.Name }} {{ .Template.BasePath }}
    = {{ .Capabilities.KubeVersion }} {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "apps/v1" }}
    = {{ .Files.Get "files/a.txt" | quote }} [{{ .Files.Get "absent" }}] {{ .Files.Lines "files/a.txt" }} {{ range $name, $_ := .Files.Glob "files/**.txt" }}{{ $name }} {{ end }}{{ range $name, $_ := .Files.Glob "files/*" }}{{ $name }} {{ end }}{{ (.Files.Glob "files/*").AsConfig | quote }} {{ if .Files.Glob "none/*" }}some{{ end }}
  yaml: {{ toYaml .Values.awkward | quote }}
  scalars: {{ list (toYaml 1) (toYaml "a\nb") (toYaml nil) (toYaml list) | toJson | quote }}

{{ include "common.dump" . }}
  subcharts: {{ keys .Subcharts | sortAlpha | join "," | quote }}

{{- if and .Values.existingConfigMap .Values.policies }}
{{- fail "set either policies or existingConfigMap" }}
{{- end }}
{{- if not .Values.existingConfigMap }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-policies
  namespace: {{ .Release.Namespace }}
data:
  {{- range $name, $text := .Values.policies }}
  {{ printf "%s.toml" $name | quote }}: {{ toJson $text }}
  {{- end }}
{{- end }}

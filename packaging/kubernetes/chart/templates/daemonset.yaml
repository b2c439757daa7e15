{{- $image := printf "%s:%s" .Values.image.repository (toString (.Values.image.tag | default .Chart.AppVersion)) }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cordon
      app.kubernetes.io/instance: {{ .Release.Name }}
  # A node has room for one cordond. Its pods stay confined while there is none, and no new one starts.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cordon
        app.kubernetes.io/instance: {{ .Release.Name }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ .Values.metrics.port | quote }}
        prometheus.io/path: /metrics.txt
        kubectl.kubernetes.io/default-container: cordond
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Gateways must outlive this pod, and events name the node.
      hostPID: true
      hostNetwork: true
      dnsPolicy: Default
      priorityClassName: {{ .Values.priorityClassName | quote }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      containers:
        - name: cordond
          image: {{ $image | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [cordon-node]
          env:
            - {name: CORDON_NO_START, value: "1"}
          securityContext: {privileged: true, readOnlyRootFilesystem: true}
          resources: {{ toJson .Values.resources }}
          readinessProbe:
            exec:
              command: [sh, -c, "test -e /run/pod/metrics.txt && cordon metrics | grep -qx 'cordon_enforcement_proven 1'"]
            periodSeconds: 10
            timeoutSeconds: 10
          volumeMounts:
            - {name: sys, mountPath: /sys}
            - {name: run, mountPath: /run/cordon}
            - {name: etc, mountPath: /etc/cordon}
            - {name: store, mountPath: /var/lib/cordon}
            - {name: runtime, mountPath: /var/lib/cordon-node}
            - {name: policies, mountPath: /policies, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: shared, mountPath: /run/pod}
        - name: metrics
          image: {{ $image | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [httpd, -f, -p, {{ .Values.metrics.port | quote }}, -h, /run/pod]
          ports:
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
          securityContext:
            # Not 65534, which the gateways have.
            runAsUser: 65520
            runAsGroup: 65520
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          resources:
            requests: {cpu: 1m, memory: 4Mi}
          volumeMounts:
            - {name: shared, mountPath: /run/pod, readOnly: true}
      volumes:
        - {name: sys, hostPath: {path: /sys, type: Directory}}
        - {name: run, hostPath: {path: /run/cordon, type: DirectoryOrCreate}}
        - {name: etc, hostPath: {path: /etc/cordon, type: DirectoryOrCreate}}
        - {name: store, hostPath: {path: /var/lib/cordon, type: DirectoryOrCreate}}
        - {name: runtime, hostPath: {path: /var/lib/cordon-node, type: DirectoryOrCreate}}
        - name: policies
          configMap:
            name: {{ .Values.existingConfigMap | default (printf "%s-policies" .Release.Name) | quote }}
        - name: secrets
          secret: {secretName: {{ .Values.secret | quote }}, optional: true, defaultMode: 0400}
        - {name: shared, emptyDir: {medium: Memory}}

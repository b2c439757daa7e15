# A server behind a service, with a probe of each kind and a container that runs first.
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: agents, labels: {app: web}, annotations: {cordon.policy: web}}
spec:
  runtimeClassName: cordon
  terminationGracePeriodSeconds: 1
  initContainers:
    - name: fill
      image: localhost/agent:1
      command: [sh, -c, "echo page >/work/index.html; cat /etc/secret >/work/first || echo refused >/work/first"]
      volumeMounts: [{name: work, mountPath: /work}]
  containers:
    - name: main
      image: localhost/agent:1
      command: [sh, -c, "httpd -h /work; until rm /work/stop 2>/dev/null; do sleep 2; done"]
      volumeMounts: [{name: work, mountPath: /work}]
      startupProbe: {tcpSocket: {port: 80}, failureThreshold: 30, timeoutSeconds: 60}
      readinessProbe: {httpGet: {port: 80}, timeoutSeconds: 60}
      livenessProbe: {exec: {command: [cat, /work/index.html]}, timeoutSeconds: 60}
  volumes: [{name: work, emptyDir: {}}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: agents}
spec:
  selector: {app: web}
  ports: [{port: 80}]

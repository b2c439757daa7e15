# For kubernetes-sigs/agent-sandbox. The policy is named in the template and not in a claim, since a warm pool's pods
# start before anyone claims them.
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxTemplate
metadata:
  name: confined-agent
  namespace: agents
spec:
  # This takes the place of the default NetworkPolicy, which shuts out the cluster's DNS and services. It lets only
  # this namespace in, and leaves it to Cordon where the agent may go.
  networkPolicy:
    ingress:
      - from: [{podSelector: {}}]
    egress: [{}]
  podTemplate:
    metadata:
      annotations:
        cordon.policy: agent
    spec:
      runtimeClassName: cordon
      automountServiceAccountToken: false
      securityContext: {runAsUser: 1000, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: agent
          image: localhost/agent:1  # yours
          command: [sleep, "86400"]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: work, mountPath: /work}
      volumes:
        - {name: work, emptyDir: {}}

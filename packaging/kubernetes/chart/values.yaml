image:
  # `scripts/package image` writes it under this name. Load it on each node, or push it to a registry of yours.
  repository: localhost/cordon
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Each becomes /etc/cordon/containers.d/NAME.toml on every node. A pod names one in its annotation cordon.policy,
# or gets `default`. Whoever can change these, or their ConfigMap, is root on the nodes.
policies: {}
#  agent: |
#    extends = ["container-offline"]
#    network.allow = ["api.anthropic.com:443"]
#    container.namespaces = ["agents"]
#    [[secrets]]
#    env = "ANTHROPIC_API_KEY"
#    hosts = ["api.anthropic.com"]
#    from = { file = "/run/cordon/secrets/anthropic" }

# A ConfigMap of your own in place of those, with keys such as agent.toml.
existingConfigMap: ""

# A Secret in this namespace, which need not exist. Each key becomes /run/cordon/secrets/KEY on every node.
secret: cordon-secrets

runtimeClass:
  name: cordon
  handler: cordon  # as in containerd's configuration

metrics:
  port: 9469  # on each node's address, at /metrics.txt

# Pods of the RuntimeClass are sent to the same nodes.
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
priorityClassName: system-node-critical
resources:
  requests: {cpu: 50m, memory: 128Mi}

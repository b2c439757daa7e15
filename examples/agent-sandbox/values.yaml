# For Cordon's chart. Make the Secret with:
#   kubectl -n cordon create secret generic cordon-secrets --from-file=anthropic=KEY-FILE
policies:
  agent: |
    version = 1
    extends = ["container-offline"]

    [container]
    namespaces = ["agents"]

    [network]
    allow = ["*.agents.svc.cluster.local:80"]

    [http]
    allow = ["POST api.anthropic.com/v1/messages"]

    [[secrets]]
    env = "ANTHROPIC_API_KEY"
    hosts = ["api.anthropic.com"]
    from = { file = "/run/cordon/secrets/anthropic" }

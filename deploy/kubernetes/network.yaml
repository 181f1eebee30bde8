apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: bylaw
  # A request may have 4 MiB, a held hook waits in silence for up to a day, and progress must not be buffered.
  # These are for the two NGINX controllers. Give any other the same limits.
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: 4m
    nginx.ingress.kubernetes.io/proxy-read-timeout: "86460"
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.org/client-max-body-size: 4m
    nginx.org/proxy-read-timeout: 86460s
    nginx.org/proxy-buffering: "false"
spec:
  tls:
    - {hosts: [agents.example, board.example], secretName: bylaw-tls}
  rules:
    - host: agents.example
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: serve, port: {name: mcp}}}}
    - host: board.example
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: serve, port: {name: bridge}}}}
---
# Anyone may reach MCP and the bridge, which check every request. Only monitoring reaches metrics.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: bylaw
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: bylaw}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 3030}, {port: 3031}]
    - ports: [{port: 9090}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}

apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: bylaw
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

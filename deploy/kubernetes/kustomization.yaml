# Needs the secrets bylaw-keys, bylaw-settings and bylaw-owner: see docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: bylaw
resources: [namespace.yaml, migrate.yaml, serve.yaml, worker.yaml, network.yaml]
images:
  - {name: bylaw, newName: registry.example/bylaw, newTag: "0.1.0"}
configMapGenerator:
  - name: bylaw
    literals:
      - MCP_PUBLIC_URL=https://agents.example
      - BRIDGE_PUBLIC_URL=https://board.example
      - TEMPORAL_ADDRESS=temporal-frontend.temporal:7233
      - METRICS_ADDR=:9090
patches:
  - path: replica.yaml
    target: {kind: Deployment}

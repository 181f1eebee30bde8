apiVersion: apps/v1
kind: Deployment
metadata:
  name: serve
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: bylaw, app.kubernetes.io/component: serve}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bylaw, app.kubernetes.io/component: serve}
    spec:
      containers:
        - name: bylaw
          args: [serve]
          env:
            - {name: SHUTDOWN_DELAY, value: 5s}
          ports:
            - {name: mcp, containerPort: 3030}
            - {name: bridge, containerPort: 3031}
---
apiVersion: v1
kind: Service
metadata:
  name: serve
spec:
  selector: {app.kubernetes.io/name: bylaw, app.kubernetes.io/component: serve}
  ports:
    - {name: mcp, port: 3030, targetPort: mcp}
    - {name: bridge, port: 3031, targetPort: bridge}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: serve
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: bylaw, app.kubernetes.io/component: serve}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: bylaw, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bylaw, app.kubernetes.io/component: worker}
    spec:
      containers:
        - name: bylaw
          args: [worker]

# Only this job connects as the database's owner. Until it has run, new replicas refuse to start.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  ttlSecondsAfterFinished: 300 # so that the next release can create it again
  template:
    metadata:
      labels: {app.kubernetes.io/name: bylaw, app.kubernetes.io/component: migrate}
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: bylaw
          image: bylaw
          args: [migrate]
          envFrom:
            - secretRef: {name: bylaw-owner}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}

# Every replica serves every model of one read-only volume. Name your image and your claim.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weightmap
spec:
  replicas: 2
  selector:
    matchLabels: {app: weightmap}
  template:
    metadata:
      labels: {app: weightmap}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8501"
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30  # Above the drain delay plus the timeout.
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: weightmap
          image: weightmap
          args: [/models, --budget=2GiB, --cache-dir=/cache, --drain-delay=5, --timeout=20]
          ports:
            - {name: http, containerPort: 8501}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}  # The budget, and room for requests and streams.
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: http}
            periodSeconds: 2
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: cache, mountPath: /cache}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: models, readOnly: true}
        - name: cache
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: weightmap
spec:
  selector: {app: weightmap}
  ports:
    - {name: http, port: 8501, targetPort: http}

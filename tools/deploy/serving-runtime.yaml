# For KServe. An InferenceService chooses it with `modelFormat: {name: weightmap}`, or with `runtime: weightmap` for a
# SavedModel or a Keras file. Name your image.
apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: weightmap
spec:
  annotations:
    prometheus.kserve.io/port: "8080"
    prometheus.kserve.io/path: /metrics
  supportedModelFormats:
    - {name: weightmap, version: "1", autoSelect: true}
    - {name: tensorflow, version: "1"}
    - {name: tensorflow, version: "2"}
    - {name: keras}
  protocolVersions: [v1, v2]
  containers:
    - name: kserve-container
      image: weightmap
      args:
        - --model_name={{.Name}}
        - --model_base_path=/mnt/models
        - --http-port=8080
        - --cache-dir=/cache
        - --drain-delay=5
        - --timeout=20
      ports:
        - {containerPort: 8080, protocol: TCP}
      resources:
        requests: {cpu: "1", memory: 2Gi}
        limits: {memory: 2Gi}
      livenessProbe:
        httpGet: {path: /v2/health/live, port: 8080}
      readinessProbe:
        httpGet: {path: /v2/health/ready, port: 8080}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: weightmap-cache, mountPath: /cache}
  volumes:
    - name: weightmap-cache
      emptyDir: {}

# Set the image and the broker, and make the Secret first:
#   kubectl create secret generic turntrack --from-literal=TURNTRACK_TOKEN=...
# Kafka's credentials go into the same Secret.
apiVersion: v1
kind: ConfigMap
metadata: { name: turntrack }
data:
  TURNTRACK_BROKER: kafka:9092
  TURNTRACK_HOST: 0.0.0.0
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: turntrack-worker }
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app: turntrack-worker }
  template:
    metadata:
      labels: { app: turntrack-worker }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8700" }
    spec:
      enableServiceLinks: false # their variables would also start with TURNTRACK_
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      volumes: [{ name: scratch, emptyDir: {} }]
      containers:
        - name: worker
          image: turntrack:0.4.0
          args: [worker, --port, "8700"]
          envFrom: [{ configMapRef: { name: turntrack } }, { secretRef: { name: turntrack } }]
          ports: [{ name: http, containerPort: 8700 }]
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 30 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, periodSeconds: 5, timeoutSeconds: 5 }
          resources: { requests: { cpu: "1", memory: 300Mi }, limits: { memory: 1Gi } }
          volumeMounts: [{ name: scratch, mountPath: /tmp }]
          securityContext: { readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: turntrack-monitor }
spec:
  replicas: 1
  selector:
    matchLabels: { app: turntrack-monitor }
  template:
    metadata:
      labels: { app: turntrack-monitor }
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: monitor
          image: turntrack:0.4.0
          args: [monitor, --port, "8600"]
          envFrom: [{ configMapRef: { name: turntrack } }, { secretRef: { name: turntrack } }]
          ports: [{ name: http, containerPort: 8600 }]
          livenessProbe: { httpGet: { path: /healthz, port: http }, initialDelaySeconds: 10, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5 }
          resources: { requests: { cpu: 250m, memory: 200Mi }, limits: { memory: 1Gi } }
          securityContext: { readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
---
apiVersion: v1
kind: Service
metadata: { name: turntrack-monitor }
spec:
  selector: { app: turntrack-monitor }
  ports: [{ name: http, port: 80, targetPort: http }]

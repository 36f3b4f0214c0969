apiVersion: apps/v1
kind: Deployment
metadata:
  name: oncebitten
spec:
  replicas: 1
  # The old version must be gone before the new one migrates. Hosts keep what they can't send.
  strategy: {type: Recreate}
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: oncebitten
      app.kubernetes.io/component: server
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      # They would add variables whose names start with ONCEBITTEN_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: oncebitten
          command: [oncebitten, serve, --host, 0.0.0.0, --port, "8000"]
          envFrom:
            - secretRef: {name: oncebitten-stores}
            - secretRef: {name: oncebitten-admin}
          ports:
            - {name: http, containerPort: 8000}
          # Ten minutes for a migration.
          startupProbe:
            tcpSocket: {port: http}
            periodSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          # The server outlasts a database that is down, so that is no reason to restart it.
          livenessProbe:
            tcpSocket: {port: http}
          resources:
            requests: {cpu: 500m, memory: 384Mi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/oncebitten}
            - {name: config, mountPath: /var/lib/oncebitten/config.toml, subPath: config.toml}
            - {name: tmp, mountPath: /tmp}
      volumes:
        # LEARNINGS.md and the wiki are written here. Use a lasting volume to keep them.
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: config, configMap: {name: oncebitten}}
---
apiVersion: v1
kind: Service
metadata:
  name: oncebitten
spec:
  selector:
    app.kubernetes.io/name: oncebitten
    app.kubernetes.io/component: server
  ports:
    - {name: http, port: 8000, targetPort: http}

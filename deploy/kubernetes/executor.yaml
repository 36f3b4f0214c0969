# An example, to copy for each agent. Its image is yours: FROM oncebitten, with the agent's client.
# Its Secret holds its own ONCEBITTEN_TOKEN, ONCEBITTEN_REDIS_URL and the client's key.
# A StatefulSet, so that reports which the server has not yet taken outlive the pod.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: builder
spec:
  # From 1 to thresholds.max_replicas, which is 5, once the image and the Secret exist.
  replicas: 0
  podManagementPolicy: Parallel
  serviceName: builder
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: oncebitten
      app.kubernetes.io/component: executor
      app.kubernetes.io/instance: builder
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: executor
          image: oncebitten-agent
          command: [oncebitten, dispatch, --agent, builder, --, your-agent]
          workingDir: /work
          env:
            - {name: ONCEBITTEN_SERVER_URL, value: "http://oncebitten:8000"}
          envFrom:
            - secretRef: {name: oncebitten-builder}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/oncebitten}
            - {name: config, mountPath: /var/lib/oncebitten/config.toml, subPath: config.toml}
            - {name: work, mountPath: /work}
      volumes:
        - {name: work, emptyDir: {}}
        - {name: config, configMap: {name: oncebitten}}
  volumeClaimTemplates:
    - metadata: {name: home}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}

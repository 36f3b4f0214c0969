# A patch, which the kustomization lays over every CronJob.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: any
spec:
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        metadata:
          labels:
            app.kubernetes.io/name: oncebitten
            app.kubernetes.io/component: job
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: job
              image: oncebitten
              envFrom:
                - secretRef: {name: oncebitten-stores}
              resources:
                requests: {cpu: 100m, memory: 256Mi}
                limits: {cpu: "1", memory: 2Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: home, mountPath: /var/lib/oncebitten}
                - {name: config, mountPath: /var/lib/oncebitten/config.toml, subPath: config.toml}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - {name: home, emptyDir: {}}
            - {name: tmp, emptyDir: {}}
            - {name: config, configMap: {name: oncebitten}}

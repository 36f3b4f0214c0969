# kubectl apply --kustomize deploy
# PostgreSQL, Redis, the namespace and the Secrets are yours to make first: see docs/fleet.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: oncebitten

resources:
  - kubernetes/server.yaml
  - kubernetes/jobs.yaml
  - kubernetes/executor.yaml

images:
  - name: oncebitten
    newName: registry.example.com/oncebitten
    newTag: "1"
  - name: oncebitten-agent
    newName: registry.example.com/oncebitten-agent
    newTag: "1"

# Its name holds a hash, so a change to the file restarts the pods.
configMapGenerator:
  - name: oncebitten
    files: [config.toml]

patches:
  - path: kubernetes/job-defaults.yaml
    target: {kind: CronJob}

# For Kubernetes 1.27 or later. The image has never been built, so these manifests are validated
# but have never run. Bring the PostgreSQL and Redis that docs/guides/run-a-fleet.md asks for, and
# an Ingress with TLS for hosts outside the cluster. Name your registry under `images`. Then, from
# the repository's root:
#
#   docker build --file deploy/Dockerfile --tag registry.example.com/oncebitten:1 .
#   docker push registry.example.com/oncebitten:1
#   kubectl create namespace oncebitten
#   kubectl -n oncebitten create secret generic oncebitten-stores --from-env-file stores.env
#   kubectl -n oncebitten create secret generic oncebitten-admin --from-env-file admin.env
#   kubectl apply --kustomize deploy
#
# stores.env holds ONCEBITTEN_DATABASE_URL and ONCEBITTEN_REDIS_URL, and ONCEBITTEN_WEBHOOK_URL if
# you have one. admin.env holds the server's ONCEBITTEN_TOKEN. kubernetes/executor.yaml says what
# an agent needs. To upgrade, take a dump, change the tag and apply again.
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

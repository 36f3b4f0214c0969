# job-defaults.yaml gives each its secrets, volumes and limits.
# The server runs the first two as well, when due. Advisory locks keep two runs apart.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: oncebitten-synthesize
spec:
  schedule: "0 */6 * * *"
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 3600
      template:
        spec:
          containers:
            - name: job
              command: [oncebitten, synthesize]
---
# It judges a lesson's files and packages only in checkouts that are mounted here.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: oncebitten-sweep
spec:
  schedule: "30 3 * * 1"
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 3600
      template:
        spec:
          containers:
            - name: job
              command: [oncebitten, sweep]
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: oncebitten-check
spec:
  schedule: "* * * * *"
  # A minute that was missed is not made up for.
  startingDeadlineSeconds: 60
  jobTemplate:
    spec:
      # The next minute's run is the retry.
      backoffLimit: 0
      activeDeadlineSeconds: 300
      template:
        spec:
          containers:
            - name: job
              # Status 3 means that the check ran, and has reported what it found.
              command: [sh, -c, "oncebitten fleet check --project fleet || test $? -eq 3"]

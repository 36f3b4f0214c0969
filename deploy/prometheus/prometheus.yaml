# The profile `monitoring` of compose.yaml uses this file. For a Prometheus of your own, copy the
# job with its name, and load alerts.yaml. docs/reference/http.md lists the metrics.
global:
  scrape_interval: 30s
  scrape_timeout: 25s
  evaluation_interval: 30s

rule_files:
  - alerts.yaml

scrape_configs:
  # The rule OncebittenDown knows the server by this name.
  - job_name: oncebitten
    # A token of the role `read`. The server looks it up in the database, so while that is down
    # the scrape fails, and the alert is OncebittenDown and not OncebittenDatabaseDown.
    authorization:
      credentials_file: /run/secrets/metrics_token
    static_configs:
      - targets: ["server:8000"]

# Alerts show on Prometheus's own page. To be told of them, name your Alertmanager:
# alerting:
#   alertmanagers:
#     - static_configs:
#         - targets: ["alertmanager:9093"]

global:
  scrape_interval: 30s
  scrape_timeout: 25s
  evaluation_interval: 30s

rule_files:
  - alerts.yaml

scrape_configs:
  # The rule OncebittenDown knows the server by this name.
  - job_name: oncebitten
    authorization:
      credentials_file: /run/secrets/metrics_token
    static_configs:
      - targets: ["server:8000"]

# Alerts show on Prometheus's own page. To be told of them, name your Alertmanager:
# alerting:
#   alertmanagers:
#     - static_configs:
#         - targets: ["alertmanager:9093"]

# Prometheus configuration for docker-compose.yml. Scrape each instance directly, not through a load balancer.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: sluice
    authorization:
      credentials_file: /run/sluice/token
    static_configs:
      - targets: ["sluice:8080"]

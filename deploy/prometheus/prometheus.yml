global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files:
  - rules/*.yml

scrape_configs:
  - job_name: illocute
    # Compose's DNS answers with every replica of a service, so scaling needs no change here.
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 9464
        refresh_interval: 10s

  - job_name: illocute-gateway
    authorization:
      credentials_file: /run/secrets/gateway-token
    static_configs:
      - targets: ["gateway:8080"]

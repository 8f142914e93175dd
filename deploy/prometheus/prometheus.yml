# For deploy/compose. Elsewhere keep the job names, which the alerts use, and change how the targets
# are found: see docs/watching.md.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: tunefleet-server
    dns_sd_configs:
      - {names: [server], type: A, port: 7471}
  - job_name: tunefleet-agent
    dns_sd_configs:
      - {names: [agent], type: A, port: 7472}

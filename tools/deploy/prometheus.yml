# Scrapes `rbloupe serve`. Add the job and the rules to your own configuration.
rule_files:
  - prometheus-rules.yml

scrape_configs:
  - job_name: rbloupe
    scrape_interval: 15s
    # container, namespace and pod are those of the Ruby, not of rbloupe.
    honor_labels: true
    # The metrics need no token, unless serve has --private-metrics:
    # authorization:
    #   credentials_file: /etc/prometheus/rbloupe-token
    static_configs:
      - targets: ["127.0.0.1:9436"]

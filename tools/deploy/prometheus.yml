# Scrapes `rbloupe serve`. Add the job and the rules to your own configuration.
rule_files:
  - prometheus-rules.yml

scrape_configs:
  - job_name: rbloupe
    scrape_interval: 15s
    # container, namespace and pod are those of the Ruby, not of rbloupe.
    honor_labels: true
    # The series by endpoint name your code, as reports do. To get them, or any under
    # --private-metrics, start serve with `--allow-user prometheus`, or send its token:
    # authorization:
    #   credentials_file: /etc/prometheus/rbloupe-token
    static_configs:
      - targets: ["127.0.0.1:9436"]

# Scrapes each pod of the DaemonSet, for a Prometheus that runs in the cluster.
rule_files:
  - prometheus-rules.yml

scrape_configs:
  - job_name: rbloupe
    scrape_interval: 15s
    # container, namespace and pod are those of the Ruby, not of rbloupe.
    honor_labels: true
    # The series by endpoint name your code, as reports do. To get them, or any under
    # --private-metrics, send the token from the DaemonSet's Secret:
    # authorization:
    #   credentials_file: /etc/prometheus/secrets/rbloupe/token
    kubernetes_sd_configs:
      - role: pod
        selectors:
          - role: pod
            label: app.kubernetes.io/name=rbloupe
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance

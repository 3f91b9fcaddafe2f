# For `promtool test rules`: each alert fires for the container that earns it, and for no other.
rule_files: [../../../tools/deploy/prometheus-rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'rbloupe_cpu_seconds_total{container="calm",tier="jit"}', values: 0+58x60}
      - {series: 'rbloupe_cpu_seconds_total{container="calm",tier="gc"}', values: 0+2x60}
      - {series: 'rbloupe_cpu_seconds_total{container="idle",tier="gc"}', values: 0+1x60}
      - {series: 'rbloupe_cpu_seconds_total{container="sick",tier="jit"}', values: 0+24x60}
      - {series: 'rbloupe_cpu_seconds_total{container="sick",tier="gc"}', values: 0+30x60}
      - {series: 'rbloupe_cpu_seconds_total{container="sick",tier="jit_compile"}', values: 0+6x60}
      - {series: 'rbloupe_side_exits_total{container="calm",accuracy="exact"}', values: 0+6000x60}
      - {series: 'rbloupe_side_exits_total{container="sick",accuracy="estimate"}', values: 0+900000x60}
      - {series: 'rbloupe_jit_out_of_memory_processes{container="calm"}', values: 0x60}
      - {series: 'rbloupe_jit_out_of_memory_processes{container="sick"}', values: 1x60}
      - {series: 'rbloupe_crashes_total{container="calm",cause="killed"}', values: 0+1x60}
      - {series: 'rbloupe_crashes_total{container="sick",cause="fault"}', values: 0x55 1x5}
      - {series: 'up{job="rbloupe",container="sick"}', values: 0x60}
      - {series: 'rbloupe_lost_total{container="calm"}', values: 5x60}
      - {series: 'rbloupe_lost_total{container="sick"}', values: 0+1x60}
      - {series: 'rbloupe_lost_parts_total{container="sick"}', values: 0+1x60}
      - {series: 'rbloupe_push_samples_total{container="calm",outcome="delivered"}', values: 0+900x60}
      - {series: 'rbloupe_push_samples_total{container="sick",outcome="refused"}', values: 0+900x60}
      - {series: 'rbloupe_own_cpu_seconds_total{container="calm",component="bpf"}', values: 0+1x60}
      - {series: 'rbloupe_own_cpu_seconds_total{container="sick",component="bpf"}', values: 0+30x60}
      - {series: 'rbloupe_endpoint_cpu_seconds_total{container="calm",endpoint="A#b"}', values: 0+30x60}
      - {series: 'rbloupe_endpoint_cpu_seconds_total{container="idle",endpoint="A#b"}', values: 0+1x60}
    promql_expr_test:
      - expr: round(100 * container_endpoint:rbloupe_cpu_share:ratio_rate10m)
        eval_time: 60m
        exp_samples: [{labels: '{container="calm",endpoint="A#b"}', value: 50}]
      - expr: count by (container) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{container="sick"}', value: 10}]

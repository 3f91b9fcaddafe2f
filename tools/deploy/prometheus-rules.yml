# Recording and alert rules for `rbloupe serve`. The thresholds are starting points.
groups:
  - name: rbloupe-ruby
    rules:
      - record: container:rbloupe_cpu_seconds:rate10m
        expr: sum without (tier) (rate(rbloupe_cpu_seconds_total[10m]))
      - record: container_tier:rbloupe_cpu_share:ratio_rate10m
        # Below a tenth of a core there are too few samples for a share.
        expr: |
          rate(rbloupe_cpu_seconds_total[10m])
            / ignoring (tier) group_left () (container:rbloupe_cpu_seconds:rate10m > 0.1)
      - record: container_endpoint:rbloupe_cpu_share:ratio_rate10m
        # It is empty unless serve admits this Prometheus: see the scrape job.
        expr: |
          rate(rbloupe_endpoint_cpu_seconds_total[10m])
            / ignoring (endpoint) group_left () (container:rbloupe_cpu_seconds:rate10m > 0.1)

      - alert: RubyGarbageCollectionHigh
        expr: container_tier:rbloupe_cpu_share:ratio_rate10m{tier="gc"} > 0.3
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Ruby spends {{ $value | humanizePercentage }} of its CPU time in the GC'
      - alert: RubyJitKeepsCompiling
        expr: container_tier:rbloupe_cpu_share:ratio_rate10m{tier="jit_compile"} > 0.05
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The JIT has not settled; /report.exits says what invalidates its code
      - alert: RubySideExitsHigh
        # A lower bound that passes the threshold is as true as an exact count.
        expr: |
          sum without (accuracy) (rate(rbloupe_side_exits_total[10m]))
            / (container:rbloupe_cpu_seconds:rate10m > 0.1) > 10000
        for: 15m
        labels: {severity: info}
        annotations:
          summary: JIT code exits over 10,000 times a CPU second; /report.exits says where
      - alert: RubyJitOutOfMemory
        expr: rbloupe_jit_out_of_memory_processes > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: YJIT has no room for more code; raise --yjit-mem-size or --yjit-exec-mem-size
      - alert: RubyCrashed
        expr: increase(rbloupe_crashes_total{cause="fault"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A Ruby process crashed; /report.txt has its stack

  - name: rbloupe-itself
    rules:
      - alert: RbloupeDown
        expr: up{job="rbloupe"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: rbloupe does not answer, or its tracer has stopped
      - alert: RbloupeLosingData
        expr: rate(rbloupe_lost_total[5m]) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: 'rbloupe is losing {{ $labels.what }}; its log names the limit or the binary'
      - alert: RbloupeLosingRecordings
        expr: increase(rbloupe_lost_parts_total[10m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Recordings do not reach the {{ $labels.where }} whole'
      - alert: RbloupeDroppingProfiles
        expr: increase(rbloupe_push_samples_total{outcome!="delivered"}[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Profiles do not reach {{ $labels.to }} ({{ $labels.outcome }}); the log has its answer'
      - alert: RbloupeCostly
        expr: sum without (component) (rate(rbloupe_own_cpu_seconds_total[10m])) > 0.2
        for: 15m
        labels: {severity: info}
        annotations:
          summary: rbloupe uses over a fifth of a core

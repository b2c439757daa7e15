groups:
  - name: cordon
    rules:
      - alert: CordonNotProven
        expr: cordon_enforcement_proven == 0
        annotations:
          summary: A test sandbox on {{ $labels.instance }} did not get what its policy says
      # The file keeps its last values when cordond stops.
      - alert: CordonSilent
        expr: time() - cordon_heartbeat_timestamp_seconds > 300
        annotations:
          summary: cordond on {{ $labels.instance }} has had no heartbeat for 5 minutes
      # There is no file if cordond has not started since the boot.
      - alert: CordonMissing
        expr: node_exporter_build_info unless on (job, instance) cordon_build_info
        for: 5m
        annotations:
          summary: cordond has not started on {{ $labels.instance }}
      - alert: CordonHasProblems
        expr: cordon_problems > 0
        for: 5m
        annotations:
          summary: Run cordon doctor on {{ $labels.instance }}
      - alert: CordonLosesEvents
        expr: increase(cordon_events_lost_total[10m]) > 0
        annotations:
          summary: Events on {{ $labels.instance }} came too fast to record

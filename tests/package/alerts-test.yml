rule_files: [../../packaging/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'node_exporter_build_info{instance="well"}', values: 1+0x10}
      - {series: 'cordon_build_info{instance="well"}', values: 1+0x10}
      - {series: 'cordon_enforcement_proven{instance="well"}', values: 1+0x10}
      - {series: 'cordon_heartbeat_timestamp_seconds{instance="well"}', values: 0+60x10}
      - {series: 'cordon_problems{instance="well"}', values: 0+0x10}
      - {series: 'cordon_events_lost_total{instance="well"}', values: 7+0x10}
      - {series: 'node_exporter_build_info{instance="ill"}', values: 1+0x10}
      - {series: 'cordon_enforcement_proven{instance="ill"}', values: 0+0x10}
      - {series: 'cordon_heartbeat_timestamp_seconds{instance="ill"}', values: 0+0x10}
      - {series: 'cordon_problems{instance="ill"}', values: 1+0x10}
      - {series: 'cordon_events_lost_total{instance="ill"}', values: 0+5x10}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="ill"}', value: 5}]

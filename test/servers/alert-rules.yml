rule_files: [../../deploy/prometheus-rules.yml]
tests:
  - name: a scheduler that stops after ten minutes
    interval: 1m
    input_series:
      - series: 'tidegate_duty_last_run_timestamp_seconds{duty="scheduling"}'
        values: '0+60x10 600x20'
    alert_rule_test:
      - { alertname: TidegateSchedulerStopped, eval_time: 11m, exp_alerts: [] }
      - alertname: TidegateSchedulerStopped
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: 'No control plane is firing schedules. See tidegate doctor.' }
  - name: control planes that can't be scraped
    input_series: []
    alert_rule_test:
      - alertname: TidegateSchedulerStopped
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: 'No control plane is firing schedules. See tidegate doctor.' }

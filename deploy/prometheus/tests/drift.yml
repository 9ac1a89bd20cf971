# Counters rise by so much a minute. Values are rounded to thousandths, as promtool compares them exactly.
rule_files: [../rules/drift.yml]
evaluation_interval: 5m

tests:
  # Before: 30 + 10 of 200 ask. After: 90 + 10 of 200. So (|0.5 - 0.2| + |0.5 - 0.8|) / 2 = 0.3.
  # The mean of the workers' own drifts would be (0.4 + 0.029) / 2.
  - name: drift is that of the summed counts
    interval: 1m
    input_series:
      - {series: 'illocute_utterances_total{job="illocute", instance="a", act="ask"}', values: 0+30x180 5490+90x59}
      - {series: 'illocute_utterances_total{job="illocute", instance="a", act="tell"}', values: 0+30x180 5410+10x59}
      - {series: 'illocute_utterances_total{job="illocute", instance="b", act="ask"}', values: 0+10x240}
      - {series: 'illocute_utterances_total{job="illocute", instance="b", act="tell"}', values: 0+130x180 23490+90x59}
    promql_expr_test:
      - expr: &drift round(1000 * job:illocute_utterances:drift)
        eval_time: 30m  # before there is a reference
        exp_samples: []
      - {expr: *drift, eval_time: 3h, exp_samples: [{labels: '{job="illocute"}', value: 0}]}
      - {expr: *drift, eval_time: 4h, exp_samples: [{labels: '{job="illocute"}', value: 300}]}
      - expr: round(1000 * job_act:illocute_utterances:shift)
        eval_time: 4h
        exp_samples:
          - {labels: '{job="illocute", act="ask"}', value: 300}
          - {labels: '{job="illocute", act="tell"}', value: -300}

  - name: workers that swap partitions have not drifted
    interval: 1m
    input_series:
      - {series: 'illocute_utterances_total{job="illocute", instance="a", act="ask"}', values: 0+10x180 1800x59}
      - {series: 'illocute_utterances_total{job="illocute", instance="a", act="tell"}', values: 0x180 30+30x59}
      - {series: 'illocute_utterances_total{job="illocute", instance="b", act="ask"}', values: 0x180 10+10x59}
      - {series: 'illocute_utterances_total{job="illocute", instance="b", act="tell"}', values: 0+30x180 5400x59}
    promql_expr_test:
      - {expr: *drift, eval_time: 4h, exp_samples: [{labels: '{job="illocute"}', value: 0}]}

  # From ask 0.25 and tell 0.75 to tell 0.5 and greet 0.5: (0.25 + 0.25 + 0.5) / 2 = 0.5.
  - name: an act on one side alone counts in full
    interval: 1m
    input_series:
      - {series: 'illocute_utterances_total{job="illocute", instance="old", act="ask"}', values: 0+10x179}
      - {series: 'illocute_utterances_total{job="illocute", instance="old", act="tell"}', values: 0+30x179}
      - {series: 'illocute_utterances_total{job="illocute", instance="new", act="tell"}', values: _x180 0+20x60}
      - {series: 'illocute_utterances_total{job="illocute", instance="new", act="greet"}', values: _x180 0+20x60}
    promql_expr_test:
      - {expr: *drift, eval_time: 4h, exp_samples: [{labels: '{job="illocute"}', value: 500}]}

  - name: an hour without traffic has no drift
    interval: 1m
    input_series:
      - {series: 'illocute_utterances_total{job="illocute", instance="a", act="ask"}', values: 0+10x170 1700x69}
    promql_expr_test:
      - {expr: *drift, eval_time: 4h, exp_samples: []}

  # Here a step is ten minutes. Each deployment goes at hour 26 from half asking to all asking, but for `steady`.
  # Half an hour later, 3,000 of the hour's 4,500 ask, which is a drift of 0.167, and the rule starts its wait.
  - name: only a busy deployment with a day of history alerts
    interval: 10m
    input_series:
      - {series: 'illocute_utterances_total{job="busy", act="ask"}', values: 0+500x170}
      - {series: 'illocute_utterances_total{job="busy", act="tell"}', values: 0+500x156 78000x13}
      - {series: 'illocute_utterances_total{job="steady", act="ask"}', values: 0+500x170}
      - {series: 'illocute_utterances_total{job="steady", act="tell"}', values: 0+500x170}
      - {series: 'illocute_utterances_total{job="quiet", act="ask"}', values: 0+100x170}
      - {series: 'illocute_utterances_total{job="quiet", act="tell"}', values: 0+100x156 15600x13}
      - {series: 'illocute_utterances_total{job="young", act="ask"}', values: _x120 0+500x50}
      - {series: 'illocute_utterances_total{job="young", act="tell"}', values: _x120 0+500x36 18000x13}
    alert_rule_test:
      - {alertname: IllocuteActsDrifting, eval_time: 26h55m, exp_alerts: []}
      - alertname: IllocuteActsDrifting
        eval_time: 27h
        exp_alerts:
          - exp_labels: {job: busy, severity: warning}
            exp_annotations:
              summary: The last hour's acts differ from the week's by 50%.
              action: See which acts moved on the Conversations dashboard, then look for a new source, bot or model.

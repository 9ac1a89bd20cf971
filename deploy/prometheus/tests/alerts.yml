rule_files: [../rules/alerts.yml]
evaluation_interval: 1m

tests:
  - name: one worker goes, and then the other
    interval: 1m
    input_series:
      - {series: 'up{job="illocute", instance="a"}', values: 1x4 0x20}
      - {series: 'up{job="illocute", instance="b"}', values: 1x14 stale}
      - {series: 'up{job="other", instance="c"}', values: 0x14 1x10}
    alert_rule_test:
      - {alertname: IllocuteWorkerDown, eval_time: 9m, exp_alerts: []}
      - alertname: IllocuteWorkerDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: illocute, instance: a, severity: warning}
            exp_annotations:
              summary: Worker a does not answer.
              action: Start it again, or remove it from the targets. The other workers have taken its partitions.
      - {alertname: IllocuteNoWorkers, eval_time: 16m, exp_alerts: []}
      - alertname: IllocuteNoWorkers
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: illocute, severity: critical}
            exp_annotations:
              summary: No worker answers, so nothing is being tagged.
              action: Read the workers' logs, whose last line says why they stopped. Messages wait in Kafka for 72 hours.

  - name: a stalled worker alerts through its restart, until it recovers
    interval: 1m
    input_series:
      - {series: 'illocute_stalled_seconds{job="illocute", instance="a"}', values: 1 1 55 115 40 100 1x10}
      - {series: 'illocute_stalled_seconds{job="illocute", instance="b"}', values: 1x16}
    alert_rule_test:
      - {alertname: IllocuteWorkerStalled, eval_time: 2m, exp_alerts: []}
      - alertname: IllocuteWorkerStalled
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: illocute, instance: a, severity: critical}
            exp_annotations:
              summary: Worker a has gone over a minute without progress.
              action: Its /healthz and its log say whether it waits for Kafka or Redis. Mend that, and it resumes.
      - {alertname: IllocuteWorkerStalled, eval_time: 10m, exp_alerts: []}

  - name: lag is summed, and judged against throughput
    interval: 1m
    input_series:
      - {series: 'illocute_consumer_lag_records{job="slow", instance="a"}', values: 0x4 600x10}
      - {series: 'illocute_consumer_lag_records{job="slow", instance="b"}', values: 0x4 600x10}
      - {series: 'illocute_batch_messages_sum{job="slow", instance="a"}', values: 0+500x15}
      - {series: 'illocute_batch_messages_sum{job="slow", instance="b"}', values: 0+500x15}
      - {series: 'illocute_consumer_lag_records{job="fast", instance="c"}', values: 5000x15}
      - {series: 'illocute_batch_messages_sum{job="fast", instance="c"}', values: 0+60000x15}
      - {series: 'illocute_consumer_lag_records{job="idle", instance="d"}', values: 3x15}
      - {series: 'illocute_batch_messages_sum{job="idle", instance="d"}', values: 0x15}
    alert_rule_test:
      - {alertname: IllocuteFallingBehind, eval_time: 9m, exp_alerts: []}
      - alertname: IllocuteFallingBehind
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: slow, severity: warning}
            exp_annotations:
              summary: 1.2k messages are waiting, which is over a minute's work.
              action: If the step dominates on the Operations dashboard, add workers. If not, look at Redis or Kafka.

  - name: rejections alert by share, and not for a stray record
    interval: 1m
    input_series:
      - {series: 'illocute_batch_messages_sum{job="illocute"}', values: 0+1000x40}
      - {series: 'illocute_rejections_total{job="illocute", reason="not_json"}', values: 0x20 50+50x19}
      - {series: 'illocute_rejections_total{job="illocute", reason="too_large"}', values: 0+5x40}
      - {series: 'illocute_batch_messages_sum{job="quiet"}', values: 0+1x40}
      - {series: 'illocute_rejections_total{job="quiet", reason="empty"}', values: 0x25 1x14}
    alert_rule_test:
      - {alertname: IllocuteRejectingMessages, eval_time: 20m, exp_alerts: []}
      - alertname: IllocuteRejectingMessages
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: illocute, reason: not_json, severity: warning}
            exp_annotations:
              summary: Over 1% of messages are rejected as not_json.
              action: The rejected topic has each one's reason, partition and offset. Mend the producer and send them again.

  - name: lost state alerts even if found at start-up, and a new model does not
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="illocute", instance="a"}', values: 0x60}
      - {series: 'illocute_state_resets_total{job="illocute", instance="a", cause="store_wiped"}', values: 1x60}
      - {series: 'illocute_state_resets_total{job="illocute", instance="a", cause="damaged"}', values: 0x30 2x29}
      - {series: 'illocute_state_resets_total{job="illocute", instance="a", cause="model_changed"}', values: 0+9x60}
    alert_rule_test:
      - alertname: IllocuteStateLost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: illocute, cause: store_wiped, severity: warning}
            exp_annotations:
              summary: Conversations have lost their context (store_wiped).
              action: &state Check Redis's volume, its log and who else writes to it. Tagging goes on in new epochs.
      - {alertname: IllocuteStateLost, eval_time: 30m, exp_alerts: []}
      - alertname: IllocuteStateLost
        eval_time: 31m
        exp_alerts:
          - exp_labels: {job: illocute, cause: damaged, severity: warning}
            exp_annotations: {summary: Conversations have lost their context (damaged)., action: *state}

  - name: the gateway alerts when it fails or is down, and not for its callers' mistakes
    interval: 1m
    input_series:
      - {series: 'up{job="illocute-gateway"}', values: 1x29 0x10}
      - series: illocute_http_requests_total{job="illocute-gateway", route="/v1/messages", status="400"}
        values: 0+100x29
      - series: illocute_http_requests_total{job="illocute-gateway", route="/v1/messages", status="503"}
        values: 0+1x10 60+50x4 260x13
    alert_rule_test:
      - {alertname: IllocuteGatewayFailing, eval_time: 10m, exp_alerts: []}
      - alertname: IllocuteGatewayFailing
        eval_time: 15m
        exp_alerts: &gateway
          - exp_labels: {job: illocute-gateway, severity: critical}
            exp_annotations:
              summary: The gateway is down, or fails over 5% of requests.
              action: Its /readyz and its log say whether Kafka is away. Senders must send again what was refused.
      - {alertname: IllocuteGatewayFailing, eval_time: 29m, exp_alerts: []}
      - {alertname: IllocuteGatewayFailing, eval_time: 32m, exp_alerts: *gateway}

  - name: topics are stale only if there was something to learn
    interval: 1m
    input_series:
      - {series: 'illocute_topic_utterances_total{job="illocute", topic="0"}', values: 0+100x130}
      - {series: 'illocute_topics_version{job="illocute"}', values: 0+1x30 30x99}
      - {series: 'illocute_topic_utterances_total{job="idle", topic="0"}', values: 0x130}
      - {series: 'illocute_topics_version{job="idle"}', values: 7x130}
    alert_rule_test:
      - {alertname: IllocuteTopicsStale, eval_time: 110m, exp_alerts: []}
      - alertname: IllocuteTopicsStale
        eval_time: 125m
        exp_alerts:
          - exp_labels: {job: illocute, severity: info}
            exp_annotations:
              summary: The topics have not changed in an hour of traffic.
              action: Check that learn-topics runs, with the workers' model and namespace. Acts and alerts are unaffected.

  # Worker b starts at minute 30, and has raised its alert by the time that it is first scraped.
  - name: one high-severity alert is enough, and lower ones are not
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="illocute", instance="a"}
        values: 0x40
      - series: illocute_alerts_total{job="illocute", instance="a", intent="remote_access", severity="high"}
        values: 0x9 1x30
      - series: illocute_alerts_total{job="illocute", instance="a", intent="data_request", severity="medium"}
        values: 0+3x40
      - series: process_start_time_seconds{job="illocute", instance="b"}
        values: _x30 1795x10
      - series: illocute_alerts_total{job="illocute", instance="b", intent="remote_access", severity="high"}
        values: _x30 1x10
    alert_rule_test:
      - {alertname: IllocuteHighSeverityAlert, eval_time: 9m, exp_alerts: []}
      - alertname: IllocuteHighSeverityAlert
        eval_time: 10m
        exp_alerts: &remote_access
          - exp_labels: {job: illocute, intent: remote_access, severity: critical}
            exp_annotations:
              summary: A conversation raised a high-severity remote_access alert.
              action: Read its evidence on the alerts topic, warn the person approached, and change any secret given away.
      - {alertname: IllocuteHighSeverityAlert, eval_time: 20m, exp_alerts: []}
      - {alertname: IllocuteHighSeverityAlert, eval_time: 30m, exp_alerts: *remote_access}
      - {alertname: IllocuteHighSeverityAlert, eval_time: 40m, exp_alerts: []}

groups:
  - name: illocute-operations
    rules:
      - alert: IllocuteNoWorkers
        expr: absent(up{job="illocute"} == 1)
        for: 2m
        labels:
          job: illocute  # `absent` keeps no label of a comparison, and dashboards list rules by job
          severity: critical
        annotations:
          summary: No worker answers, so nothing is being tagged.
          action: Read the workers' logs, whose last line says why they stopped. Messages wait in Kafka for 72 hours.

      - alert: IllocuteWorkerDown
        expr: up{job="illocute"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Worker {{ $labels.instance }} does not answer.
          action: Start it again, or remove it from the targets. The other workers have taken its partitions.

      # A stalled worker exits after two minutes and starts from zero, so the window spans a restart.
      - alert: IllocuteWorkerStalled
        expr: max_over_time(illocute_stalled_seconds[3m]) > 60
        labels:
          severity: critical
        annotations:
          summary: Worker {{ $labels.instance }} has gone over a minute without progress.
          action: Its /healthz and its log say whether it waits for Kafka or Redis. Mend that, and it resumes.

      # Measured against throughput, so that one threshold suits a deployment of any size.
      - alert: IllocuteFallingBehind
        expr: |
          sum by (job) (illocute_consumer_lag_records) > 100
          and
          sum by (job) (illocute_consumer_lag_records) > 60 * sum by (job) (rate(illocute_batch_messages_sum[5m]))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanize }} messages are waiting, which is over a minute's work."
          action: If the step dominates on the Operations dashboard, add workers. If not, look at Redis or Kafka.

      - alert: IllocuteRejectingMessages
        expr: |
          (sum by (job, reason) (increase(illocute_rejections_total[15m])) >= 5)
          > on (job) group_left ()
          0.01 * sum by (job) (increase(illocute_batch_messages_sum[15m]))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Over 1% of messages are rejected as {{ $labels.reason }}.
          action: The rejected topic has each one's reason, partition and offset. Mend the producer and send them again.

      # A worker finds a wiped store as it starts, before its first scrape, so a young worker's whole count is news.
      - alert: IllocuteStateLost
        expr: |
          sum by (job, cause) (
            increase(illocute_state_resets_total{cause!="model_changed"}[15m]) > 0
            or
            illocute_state_resets_total{cause!="model_changed"} > 0
            and on (job, instance) time() - process_start_time_seconds < 900
          )
        labels:
          severity: warning
        annotations:
          summary: Conversations have lost their context ({{ $labels.cause }}).
          action: Check Redis's volume, its log and who else writes to it. Tagging goes on in new epochs.

      - alert: IllocuteGatewayFailing
        expr: |
          max by (job) (up{job="illocute-gateway"}) == 0
          or
          sum by (job) (rate(illocute_http_requests_total{route=~"/v1/.*", status=~"5.."}[5m]))
          > 0.05 * sum by (job) (rate(illocute_http_requests_total{route=~"/v1/.*"}[5m]))
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The gateway is down, or fails over 5% of requests.
          action: Its /readyz and its log say whether Kafka is away. Senders must send again what was refused.

      # The learner has no port, so it is watched by its effect.
      - alert: IllocuteTopicsStale
        expr: |
          sum by (job) (increase(illocute_topic_utterances_total[1h])) >= 1000
          and sum by (job) (changes(illocute_topics_version[1h])) == 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: The topics have not changed in an hour of traffic.
          action: Check that learn-topics runs, with the workers' model and namespace. Acts and alerts are unaffected.

  - name: illocute-security
    rules:
      # A young worker's whole count is news, as it may have raised an alert before its first scrape.
      - alert: IllocuteHighSeverityAlert
        expr: |
          sum by (job, intent) (
            increase(illocute_alerts_total{severity="high"}[5m]) > 0
            or
            illocute_alerts_total{severity="high"} > 0
            and on (job, instance) time() - process_start_time_seconds < 300
          )
        labels:
          severity: critical
        annotations:
          summary: A conversation raised a high-severity {{ $labels.intent }} alert.
          action: Read its evidence on the alerts topic, warn the person approached, and change any secret given away.

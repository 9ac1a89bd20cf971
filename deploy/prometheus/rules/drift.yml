# Drift is the total variation distance between the acts of the last hour and those of the week before it: the share
# of utterances that would need another label for the two to agree. Counts are summed over workers before any share is
# taken, as a mean of each worker's drift would be wrong whenever their traffic differs.
groups:
  - name: illocute-drift
    rules:
      - record: job_act:illocute_utterances:increase1h
        expr: sum by (job, act) (increase(illocute_utterances_total[1h]))

      - record: job:illocute_utterances:increase1h
        expr: sum by (job) (job_act:illocute_utterances:increase1h)

      - record: job_act:illocute_utterances:share1h
        expr: job_act:illocute_utterances:increase1h / on (job) group_left () (job:illocute_utterances:increase1h > 0)

      # Summing the recorded counts weighs an hour by its traffic, and costs the same for any number of workers.
      - record: job_act:illocute_utterances:share1w
        expr: |
          sum_over_time(job_act:illocute_utterances:increase1h[1w] offset 1h)
          / on (job) group_left ()
          (sum_over_time(job:illocute_utterances:increase1h[1w] offset 1h) > 0)

      # After a change of label set, an act may be on one side alone. Its share on the other is zero.
      - record: job_act:illocute_utterances:shift
        expr: |
          (
            job_act:illocute_utterances:share1h - job_act:illocute_utterances:share1w
            or job_act:illocute_utterances:share1h
            or -job_act:illocute_utterances:share1w
          )
          and on (job) job_act:illocute_utterances:share1h
          and on (job) job_act:illocute_utterances:share1w

      - record: job:illocute_utterances:drift
        expr: sum by (job) (abs(job_act:illocute_utterances:shift)) / 2

      # A small sample drifts by chance, and a reference under a day old has not seen the day's own cycle.
      - alert: IllocuteActsDrifting
        expr: |
          job:illocute_utterances:drift > 0.15
          and job:illocute_utterances:increase1h >= 1000
          and max_over_time(job:illocute_utterances:increase1h[6d] offset 1d) >= 1000
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The last hour's acts differ from the week's by {{ $value | humanizePercentage }}.
          action: See which acts moved on the Conversations dashboard, then look for a new source, bot or model.

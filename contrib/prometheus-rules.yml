# Alerting rules for smm's /metrics. Name this file under rule_files in prometheus.yml, and call
# the scrape job "smm".
groups:
  - name: smm
    rules:
      - alert: SmmDown
        expr: up{job="smm"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "smm on {{ $labels.instance }} does not answer"

      - alert: SmmBroken
        expr: smm_health == 2
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.label }} has a set-up problem; see smm status"

      # A retry shows as "sending" for a while, so this looks back and asks for no progress.
      - alert: SmmOutage
        expr: >
          smm_oldest_waiting_seconds > 900
          and on (instance, path) increase(smm_accepted_messages_total[15m]) == 0
          and on (instance, path) max_over_time(smm_status{status="problem"}[15m])
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.label }} has sent nothing for 15 minutes"

      - alert: SmmBacklog
        expr: smm_oldest_waiting_seconds > 86400 or smm_waiting_messages > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.label }} has an old or large backlog"

      - alert: SmmRejections
        expr: increase(smm_rejected_messages_total[4h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.label }} has rejected messages; see smm rejects"

      - alert: SmmSilence
        expr: time() - (smm_last_success_timestamp_seconds > 0) > 4 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.label }} has had nothing accepted for four days"

      - alert: SmmHeldFiles
        expr: smm_held_files > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.label }} holds files back; see smm status"

      - alert: SmmLowDisk
        expr: smm_disk_free_bytes < clamp(smm_disk_size_bytes / 20, 100 * 2^20, 2 * 2^30)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.label }} is nearly full"

      - alert: SmmCertificate
        expr: smm_certificate_warning == 1
        labels: {severity: warning}
        annotations:
          summary: "A certificate of {{ $labels.label }} needs renewing"

      - alert: SmmWebCertificate
        expr: smm_web_certificate_warning == 1
        labels: {severity: warning}
        annotations:
          summary: "The certificate of the web page at {{ $labels.instance }} needs renewing"

      - alert: SmmSlowReplies
        expr: histogram_quantile(0.9, rate(smm_reply_duration_seconds_bucket[30m])) > 10
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "A tenth of the replies to {{ $labels.label }} take over 10 seconds"

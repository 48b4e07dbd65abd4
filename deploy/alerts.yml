groups:
  - name: flashgate
    rules:
      - alert: FlashgateStoreDown
        expr: flashgate_store_up == 0
        for: 30s
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} cannot write to its {{ $labels.store }}; flashgate status has the reason"}

      - alert: FlashgateOrdersNotConfirmed
        expr: max(flashgate_consumer_backlog) > 0 unless sum(rate(flashgate_store_batch_size_count[1m])) > 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "Orders wait in Redis, and no node stores any"}

      - alert: FlashgateRelayBehind
        expr: max(flashgate_relay_backlog) > 1000
        for: 1m
        labels: {severity: page}
        annotations: {summary: "Stored changes are not reaching Redis, so screens and stock lag"}

      - alert: FlashgatePurchasesFailing
        expr: sum(rate(flashgate_purchases_total{outcome=~"unavailable|internal"}[1m])) > 0.05 * sum(rate(flashgate_purchases_total[1m]))
        for: 1m
        labels: {severity: page}
        annotations: {summary: "More than 5% of purchases get no decision"}

      - alert: FlashgateProviderDown
        expr: min by (provider) (flashgate_provider_up) == 0
        for: 15s
        labels: {severity: page}
        annotations: {summary: "{{ $labels.provider }} does not answer, so its orders can be neither paid nor fulfilled; flashgate status has the reason"}

      - alert: FlashgateProviderRefusing
        expr: max by (provider) (flashgate_provider_refusing) == 1
        labels: {severity: page}
        annotations: {summary: "{{ $labels.provider }} refuses calls for good, as with a wrong key or a missing permission; flashgate status has its reason"}

      - alert: FlashgateBuyersWaitForPages
        expr: max by (provider) (flashgate_provider_longest_wait_seconds) > 600
        labels: {severity: page}
        annotations: {summary: "Buyers have waited ten minutes for {{ $labels.provider }}; freeze the sale before it is thirty"}

      - alert: FlashgateRunningOutOfFiles
        expr: process_open_fds / process_max_fds > 0.85 and flashgate_connections
        for: 1m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} is nearly full; add a node or raise its limit on open files"}

      - alert: FlashgateRedisLostData
        expr: sum(increase(flashgate_refills_total[10m])) > 0
        labels: {severity: ticket}
        annotations: {summary: "A sale was refilled from Postgres; find out what happened to Redis"}

      - alert: FlashgateWebhooksWaiting
        expr: max(flashgate_webhook_backlog) > 0 unless sum(rate(flashgate_webhook_attempts_total{outcome="delivered"}[5m])) > 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "The shop acknowledges no webhooks"}

      - alert: FlashgateWebhooksGivenUp
        expr: max(flashgate_webhooks_given_up) > 0
        labels: {severity: ticket}
        annotations: {summary: "Webhooks failed for three days; mend the receiver, and send them again from the console"}

      - alert: FlashgateBeaconLate
        expr: max(flashgate_late_draws) > 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "A sealed draw waits for the beacon; the nodes' log says what each relay answers"}

      - alert: FlashgateClockSkew
        expr: max(abs(flashgate_clock_skew_seconds)) > 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "The clocks of Redis and Postgres differ by {{ $value }} s, which makes lines and draws stall; set both"}

      - alert: FlashgateDisputeOpen
        expr: max(flashgate_open_disputes) > 0
        labels: {severity: ticket}
        annotations: {summary: "Disputed payments: {{ $value }}. Answer at the provider before its deadline; their orders cannot be fulfilled meanwhile"}

      - alert: FlashgateUnknownMoney
        expr: max(flashgate_unknown_payments) > 0
        labels: {severity: ticket}
        annotations: {summary: "A provider has taken money that no order has, and nothing sends it back; see GET /v1/admin/refunds"}

      - alert: FlashgateMoneyOwed
        expr: max(flashgate_owed_payments) > 0
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "Money has been owed for an hour; see GET /v1/admin/refunds"}

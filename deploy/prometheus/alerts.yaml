# The limits come from the server's config.toml, as oncebitten_limit. alerts.test.yaml tests these.
groups:
  - name: oncebitten-server
    rules:
      - alert: OncebittenDown
        expr: up{job="oncebitten"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The server can't be scraped.
          next_step: Ask /healthz whether it or its database is down, then check Prometheus's token.
      - alert: OncebittenDatabaseDown
        expr: oncebitten_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The server can't read its database, so only critical work starts.
          next_step: Check PostgreSQL and its disk. The server recovers without a restart.
      - alert: OncebittenRedisDown
        expr: oncebitten_findings{kind="redis-unreadable"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The server can't read Redis, or some of its keys.
          next_step: Run `oncebitten fleet check` for the cause.
      - alert: OncebittenServerErrors
        expr: >-
          sum without (route, status) (rate(oncebitten_http_requests_total{status=~"5.."}[5m]))
          / sum without (route, status) (rate(oncebitten_http_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The server fails over 5% of its requests.
          next_step: Read its log. Hosts keep what it did not take.
      - alert: OncebittenSlowBriefings
        expr: >-
          histogram_quantile(0.95,
          rate(oncebitten_http_request_duration_seconds_bucket{route="/api/briefing"}[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of briefings take longer than 250 ms.
          next_step: Check the CPU of the server and of PostgreSQL.

  - name: oncebitten-streams
    rules:
      - alert: OncebittenStreamTooLong
        expr: oncebitten_stream_entries > oncebitten_stream_entries_limit
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.stream }} holds {{ $value }} entries, which is over its limit."
          next_step: Find what adds to it without an exact MAXLEN.
      - alert: OncebittenConsumerLag
        expr: >-
          oncebitten_stream_lag_entries
          > ignoring (stream, name) group_left () oncebitten_limit{name="consumer_lag"}
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A group lags {{ $value }} entries behind {{ $labels.stream }}."
          next_step: Check its executors. `oncebitten fleet check` suggests a number of replicas.
      - alert: OncebittenDeadLetters
        expr: oncebitten_dead_letters > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} holds tasks that were given up."
          next_step: Read each with XRANGE, enqueue it again if it is still wanted, then XDEL it.

  - name: oncebitten-cost
    rules:
      - alert: OncebittenSessionCost
        expr: oncebitten_findings{kind="session-cost"} > 0
        labels: {severity: warning}
        annotations:
          summary: A session in the last hour cost more than its limit.
          next_step: Run `oncebitten fleet check` for its agent and task.
      - alert: OncebittenAgentHourlyCost
        expr: >-
          oncebitten_agent_hourly_cost_dollars
          > ignoring (agent, name) group_left () oncebitten_limit{name="agent_hourly_cost"}
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.agent }} spent ${{ printf "%.2f" $value }} in the last hour.'
          next_step: If it rises further, its executor does not ask `oncebitten fleet gate`.
      - alert: OncebittenDailyCost
        expr: oncebitten_daily_cost_dollars > ignoring (name) oncebitten_limit{name="daily_cost"}
        labels: {severity: critical}
        annotations:
          summary: 'The fleet spent ${{ printf "%.2f" $value }} in 24 hours. Only critical work starts.'
          next_step: Find the dearest agents. Then wait, or raise thresholds.daily_cost on every host.

  - name: oncebitten-loops
    rules:
      - alert: OncebittenPossibleLoop
        expr: oncebitten_findings{kind="possible-loop"} > 0
        labels: {severity: warning}
        annotations:
          summary: An agent is both the source and the target of recent triggers.
          next_step: Run `oncebitten fleet check` for the agents.
      - alert: OncebittenHookCycle
        expr: oncebitten_findings{kind="hook-cycle"} > 0
        labels: {severity: critical}
        annotations:
          summary: Triggers went round in a loop.
          next_step: Run `oncebitten fleet check` for the loop, and stop one of its hooks.
      - alert: OncebittenHookTooDeep
        expr: >-
          oncebitten_stream_hook_depth
          >= ignoring (stream, name) group_left () oncebitten_limit{name="hook_depth"}
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.stream }} was given a trigger of depth {{ $value }}."
          next_step: Have its producer use `oncebitten enqueue`, which refuses those.
      - alert: OncebittenMonitoringTrigger
        expr: oncebitten_findings{kind="monitoring-trigger"} > 0
        labels: {severity: critical}
        annotations:
          summary: One monitoring agent triggered another.
          next_step: Run `oncebitten fleet check` for the pair, and stop that hook.

  - name: oncebitten-learning
    rules:
      - alert: OncebittenIncident
        expr: oncebitten_incidents > 0
        labels: {severity: warning}
        annotations:
          summary: An error came in three sessions within the last hour.
          next_step: Run `oncebitten patterns --all`, which marks it.
      # It dips while a few sessions have started and not yet reported.
      - alert: OncebittenReportsMissing
        expr: oncebitten_health{metric="reporting_rate"} < 0.9
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Under 90% of sessions report.
          next_step: Executors may be failing to write COMP files. Check their logs and disks.
      - alert: OncebittenFalsePositives
        expr: oncebitten_health{metric="false_positive_rate"} > 0.2
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Over 20% of learnings were marked invalid.
          next_step: Run `oncebitten show ID` on an invalid pattern, to see which errors it joins.
      - alert: OncebittenHealthTargetMissed
        expr: >-
          oncebitten_health <= ignoring (direction) oncebitten_health_target{direction="above"}
          or oncebitten_health >= ignoring (direction) oncebitten_health_target{direction="below"}
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.metric }} is {{ $value }}, which misses its target."
          next_step: Run `oncebitten health --all` for what it is made of.
      # Each has an hour to run.
      - alert: OncebittenCycleOverdue
        expr: time() - oncebitten_last_run_timestamp_seconds{command="synthesize"} > 6 * 3600
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The six-hourly cycle is overdue.
          next_step: Run `oncebitten synthesize --debug`.
      - alert: OncebittenSweepOverdue
        expr: time() - oncebitten_last_run_timestamp_seconds{command="sweep"} > 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The weekly sweep is overdue.
          next_step: Run `oncebitten sweep --debug`.

# promtool test rules deploy/prometheus/alerts.test.yaml
# Each test has a value at its limit, and one just past it. A sample comes each minute.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: the server is down for two minutes, or only for one
    interval: 1m
    input_series:
      - {series: 'up{job="oncebitten"}', values: 0 0 1 0 0 0}
      - {series: 'up{job="other"}', values: 0+0x5}
    promql_expr_test:
      - {expr: &firing 'sum without (alertstate) (ALERTS{alertstate="firing"})', eval_time: 4m}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="OncebittenDown", severity="critical", job="oncebitten"}', value: 1}

  - name: the stores can't be read
    interval: 1m
    input_series:
      - {series: oncebitten_database_up, values: 1 1 0 0}
      - {series: 'oncebitten_findings{kind="redis-unreadable"}', values: 0 0 1 1}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m}
      - expr: &names 'count by (alertname, severity) (ALERTS{alertstate="firing"})'
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="OncebittenDatabaseDown", severity="critical"}', value: 1}
          - {labels: '{alertname="OncebittenRedisDown", severity="critical"}', value: 1}

  - name: 49 and 51 requests in 1,000 fail, and a refusal is no failure
    interval: 1m
    input_series:
      - {series: 'oncebitten_http_requests_total{instance="a", route="/x", status="401"}', values: 0+951x20}
      - {series: 'oncebitten_http_requests_total{instance="a", route="/y", status="503"}', values: 0+49x20}
      - {series: 'oncebitten_http_requests_total{instance="b", route="/x", status="200"}', values: 0+949x20}
      - {series: 'oncebitten_http_requests_total{instance="b", route="/y", status="503"}', values: 0+51x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="OncebittenServerErrors", severity="warning", instance="b"}', value: 1}

  - name: 4 and 6 briefings in 100 are slow
    interval: 1m
    input_series:
      - {series: 'oncebitten_http_request_duration_seconds_bucket{instance="a", route="/api/briefing", le="0.25"}', values: 0+96x20}
      - {series: 'oncebitten_http_request_duration_seconds_bucket{instance="a", route="/api/briefing", le="0.5"}', values: 0+100x20}
      - {series: 'oncebitten_http_request_duration_seconds_bucket{instance="a", route="/api/briefing", le="+Inf"}', values: 0+100x20}
      - {series: 'oncebitten_http_request_duration_seconds_bucket{instance="b", route="/api/briefing", le="0.25"}', values: 0+94x20}
      - {series: 'oncebitten_http_request_duration_seconds_bucket{instance="b", route="/api/briefing", le="0.5"}', values: 0+100x20}
      - {series: 'oncebitten_http_request_duration_seconds_bucket{instance="b", route="/api/briefing", le="+Inf"}', values: 0+100x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="OncebittenSlowBriefings", severity="warning", instance="b", route="/api/briefing"}', value: 1}

  - name: each stream has its own limit
    interval: 1m
    input_series:
      - {series: 'oncebitten_stream_entries{stream="triggers.builder"}', values: 100 101 0}
      - {series: 'oncebitten_stream_entries_limit{stream="triggers.builder"}', values: 100+0x2}
      - {series: 'oncebitten_stream_entries{stream="ge:work:incoming"}', values: 1000 1000 1001}
      - {series: 'oncebitten_stream_entries_limit{stream="ge:work:incoming"}', values: 1000+0x2}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m}
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="OncebittenStreamTooLong", severity="critical", stream="ge:work:incoming"}', value: 1}
    alert_rule_test:
      - alertname: OncebittenStreamTooLong
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, stream: triggers.builder}
            exp_annotations:
              summary: triggers.builder holds 101 entries, which is over its limit.
              next_step: Find what adds to it without an exact MAXLEN.

  - name: lag, depth and dead letters, until the limits are raised
    interval: 1m
    input_series:
      - {series: 'oncebitten_limit{name="consumer_lag"}', values: 50 50 50 51}
      - {series: 'oncebitten_limit{name="hook_depth"}', values: 2 2 2 3}
      - {series: 'oncebitten_stream_lag_entries{stream="at"}', values: 50+0x3}
      - {series: 'oncebitten_stream_lag_entries{stream="past"}', values: 51+0x3}
      - {series: 'oncebitten_stream_hook_depth{stream="at"}', values: 1+0x3}
      - {series: 'oncebitten_stream_hook_depth{stream="past"}', values: 2+0x3}
      - {series: 'oncebitten_dead_letters{stream="past"}', values: 0 0 1 0}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="OncebittenConsumerLag", severity="warning", stream="past"}', value: 1}
          - {labels: '{alertname="OncebittenHookTooDeep", severity="critical", stream="past"}', value: 1}
          - {labels: '{alertname="OncebittenDeadLetters", severity="warning", stream="past"}', value: 1}
      - {expr: *firing, eval_time: 3m}

  - name: cost, until the limits are raised
    interval: 1m
    input_series:
      - {series: 'oncebitten_limit{name="agent_hourly_cost"}', values: 10 10 20}
      - {series: 'oncebitten_limit{name="daily_cost"}', values: 100 100 200}
      - {series: 'oncebitten_agent_hourly_cost_dollars{agent="builder"}', values: 10 10.01 10.01}
      - {series: 'oncebitten_agent_hourly_cost_dollars{agent="tester"}', values: 10 10 10}
      - {series: oncebitten_daily_cost_dollars, values: 100 100.01 100.01}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m}
      - {expr: *firing, eval_time: 2m}
    alert_rule_test:
      - alertname: OncebittenAgentHourlyCost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, agent: builder}
            exp_annotations:
              summary: builder spent $10.01 in the last hour.
              next_step: If it rises further, its executor does not ask `oncebitten fleet gate`.
      - alertname: OncebittenDailyCost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The fleet spent $100.01 in 24 hours. Only critical work starts.
              next_step: Find the dearest agents. Then wait, or raise thresholds.daily_cost on every host.

  - name: one finding is enough
    interval: 1m
    input_series:
      - {series: 'oncebitten_findings{kind="session-cost"}', values: 0 1}
      - {series: 'oncebitten_findings{kind="possible-loop"}', values: 0 1}
      - {series: 'oncebitten_findings{kind="hook-cycle"}', values: 0 1}
      - {series: 'oncebitten_findings{kind="monitoring-trigger"}', values: 0 1}
      - {series: oncebitten_incidents, values: 0 1}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m}
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="OncebittenSessionCost", severity="warning", kind="session-cost"}', value: 1}
          - {labels: '{alertname="OncebittenPossibleLoop", severity="warning", kind="possible-loop"}', value: 1}
          - {labels: '{alertname="OncebittenHookCycle", severity="critical", kind="hook-cycle"}', value: 1}
          - {labels: '{alertname="OncebittenMonitoringTrigger", severity="critical", kind="monitoring-trigger"}', value: 1}
          - {labels: '{alertname="OncebittenIncident", severity="warning"}', value: 1}

  - name: the two checks of health
    interval: 1m
    input_series:
      - {series: 'oncebitten_health{metric="reporting_rate"}', values: 0.9+0x19 0.899+0x15}
      - {series: 'oncebitten_health{metric="false_positive_rate"}', values: 0.2+0x19 0.201+0x15}
    promql_expr_test:
      - {expr: *firing, eval_time: 34m}
      - expr: *names
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="OncebittenReportsMissing", severity="critical"}', value: 1}
          - {labels: '{alertname="OncebittenFalsePositives", severity="critical"}', value: 1}

  - name: a value that equals its target misses it, and one without data does not
    interval: 1m
    input_series:
      - {series: 'oncebitten_health_target{metric="reporting_rate", direction="above"}', values: 0.95+0x61}
      - {series: 'oncebitten_health_target{metric="staleness_ratio", direction="below"}', values: 0.3+0x61}
      - {series: 'oncebitten_health_target{metric="learning_reuse_rate", direction="above"}', values: 0.6+0x61}
      - {series: 'oncebitten_health{metric="reporting_rate"}', values: 0.951 0.95+0x60}
      - {series: 'oncebitten_health{metric="staleness_ratio"}', values: 0.299 0.3+0x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 60m}
      - expr: *firing
        eval_time: 61m
        exp_samples:
          - {labels: '{alertname="OncebittenHealthTargetMissed", severity="warning", metric="reporting_rate"}', value: 1}
          - {labels: '{alertname="OncebittenHealthTargetMissed", severity="warning", metric="staleness_ratio"}', value: 1}

  - name: both jobs fall due at minute 0, and are overdue an hour later
    interval: 1m
    input_series:
      - {series: 'oncebitten_last_run_timestamp_seconds{command="synthesize"}', values: -21600+0x61}
      - {series: 'oncebitten_last_run_timestamp_seconds{command="sweep"}', values: -604800+0x61}
    promql_expr_test:
      - {expr: *firing, eval_time: 60m}
      - expr: *names
        eval_time: 61m
        exp_samples:
          - {labels: '{alertname="OncebittenCycleOverdue", severity="warning"}', value: 1}
          - {labels: '{alertname="OncebittenSweepOverdue", severity="warning"}', value: 1}

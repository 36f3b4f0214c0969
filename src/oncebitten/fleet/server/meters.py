"""Count and time the requests, for Prometheus."""

from __future__ import annotations

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest

_BUCKETS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Meters:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._requests = Counter(
            "oncebitten_http_requests",
            "Requests that this server has answered.",
            ["route", "status"],
            registry=self._registry,
        )
        self._durations = Histogram(
            "oncebitten_http_request_duration_seconds",
            "How long they took.",
            ["route"],
            buckets=_BUCKETS_S,
            registry=self._registry,
        )

    def note(self, route: str, status: int, took_s: float) -> None:
        self._requests.labels(route, status).inc()
        self._durations.labels(route).observe(took_s)

    def render(self) -> bytes:
        return generate_latest(self._registry)

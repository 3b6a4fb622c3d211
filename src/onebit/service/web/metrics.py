"""Prometheus metrics, in a registry that belongs to one app."""

import time
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from onebit.service.core import Service

ROUTE = "onebit.route"
"""The key of the scope under which a plain route leaves its template, as FastAPI does for its own."""
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE"})
_COUNTERS = {
    "decisions": "Decisions made, cancelled ones included.",
    "feedback": "Rewards learned, defaults included.",
    "timeouts": "Decisions that got the default reward.",
    "late": "Decisions that got feedback after their timeout.",
    "cancelled": "Decisions withdrawn.",
    "dropped": "Decisions that an earlier version dropped because too many were waiting.",
}


class Metrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service, self.registry = service, CollectorRegistry()
        self._seconds = Histogram(
            "onebit_request_seconds",
            "Requests, and how long they took.",
            ("method", "route", "status"),
            buckets=_BUCKETS,
            registry=self.registry,
        )
        self._series: dict[tuple[str, str, int], Histogram] = {}
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def observe(self, scope: Scope, status: int, seconds: float) -> None:
        """No label is the client's own text, or there would be no end of series."""
        method = scope["method"] if scope["method"] in _METHODS else "other"
        labels = method, scope.get(ROUTE) or getattr(scope.get("route"), "path_format", "none"), status
        if labels not in self._series:
            self._series[labels] = self._seconds.labels(*labels)
        self._series[labels].observe(seconds)

    def collect(self) -> Iterator[Metric]:
        families: dict[str, Any] = {
            tally: CounterMetricFamily(f"onebit_{tally}", meaning, labels=["agent"])
            for tally, meaning in _COUNTERS.items()
        }
        families["pending"] = GaugeMetricFamily("onebit_pending", "Decisions waiting.", labels=["agent"])
        for name, counts in self._service.counts().items():
            for tally, family in families.items():
                family.add_metric([name], counts[tally])
        yield from families.values()
        yield GaugeMetricFamily("onebit_healthy", "Whether the store works.", self._service.healthy)


class Timing:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def watch(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, watch)
        finally:
            self._metrics.observe(scope, status, time.perf_counter() - started)

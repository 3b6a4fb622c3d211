"""Prometheus metrics, in a registry that belongs to one app."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from onebit.service.core import Service

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"})
_BY_AGENT = {
    "decisions": "Decisions made, cancelled ones included.",
    "handed_over": "Decisions handed to a person, cancelled ones included.",
    "feedback": "Rewards learned, defaults included.",
    "timeouts": "Decisions that got the default reward.",
    "late": "Decisions that got feedback after their timeout.",
    "cancelled": "Decisions withdrawn.",
    "dropped": "Decisions that an earlier version dropped because too many were waiting.",
    "pending": "Decisions waiting.",
}


class ServiceCollector(Collector):
    """Reads each agent's counts and the store's health at every scrape."""

    def __init__(self, service: Service) -> None:
        self._service, self.registry = service, CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)

    def collect(self) -> Iterator[Metric]:
        by_agent = self._service.counts()
        for count, meaning in _BY_AGENT.items():
            kind = GaugeMetricFamily if count == "pending" else CounterMetricFamily
            family = kind(f"onebit_{count}", meaning, labels=["agent"])
            for name, counts in by_agent.items():
                family.add_metric([name], counts[count])
            yield family
        yield GaugeMetricFamily("onebit_healthy", "Whether the store works.", self._service.healthy)


class RequestTimer:
    """Times requests. prometheus-fastapi-instrumentator takes 40 us for each, and starlette-exporter 100."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        meaning, labels = "Requests, and how long they took.", ("method", "route", "status")
        self._seconds = Histogram(
            "onebit_request_seconds", meaning, labels, buckets=_BUCKETS, registry=registry
        )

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
            # No label is the client's own text, or there would be no end of series.
            method = scope["method"] if scope["method"] in _METHODS else "other"
            route = getattr(scope.get("route"), "path_format", "none")
            self._seconds.labels(method, route, status).observe(time.perf_counter() - started)

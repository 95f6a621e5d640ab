"""Prometheus metrics. Those of runs come from the database, so they cover every worker."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from ghapp.jobs import queue
from ghapp.jobs.worker import SILENCE
from ghapp.service import Service
from ghapp.store.tables import Run, Worker, now


class Metrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service
        self.registry = CollectorRegistry()
        self.webhooks = Histogram(
            "intently_webhook_seconds",
            "Time to answer a delivery.",
            ["status"],
            registry=self.registry,
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def collect(self) -> Iterator[Metric]:
        runs = GaugeMetricFamily("intently_runs", "Runs in the history.", labels=["state"])
        state = func.coalesce(Run.ending, Run.state)
        with self._service.database() as session:
            for label, count in session.execute(select(state, func.count()).group_by(state)):
                runs.add_metric([str(label)], count)
            oldest = session.scalar(select(func.min(Run.created_at)).where(~Run.reported))
            evidence = session.scalar(select(func.sum(Run.evidence_bytes)))
            workers = session.scalar(select(func.count()).where(Worker.at > now() - SILENCE))
        yield runs
        for name, meaning, value in (
            ("events_waiting", "Events that are stored and not handled.", queue.waiting_events()),
            ("workers", "Processes with a recent heartbeat.", workers),
            ("evidence_bytes", "Evidence in storage.", evidence),
            (
                "oldest_open_check_seconds",
                "Age of the oldest check that is not completed.",
                oldest and (now() - oldest).total_seconds(),
            ),
        ):
            yield GaugeMetricFamily(f"intently_{name}", meaning, float(value or 0))

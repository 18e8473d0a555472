"""Prometheus metrics. They come from Redis, so any web process reports the whole deployment."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from flask import Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from redis import Redis

from bot.core.model.audit import FINAL
from bot.core.model.events import HostTime
from bot.services.health import read_snapshot, run_checks
from bot.settings import Settings
from bot.store.health import deployment
from bot.store.records import audit_trail

DELIVERIES = ("stored", "duplicate", "ignored", "bad_signature", "malformed", "too_large", "unavailable")


@dataclass(frozen=True)
class _Deployment:
    redis: Redis
    settings: Settings
    now: HostTime

    def collect(self) -> Iterator[Metric]:
        totals, seen = audit_trail.counters(self.redis), read_snapshot(self.redis, self.settings, self.now)
        health, failing = (
            seen.health,
            GaugeMetricFamily("runci_check_failing", "1 if it finds a problem", labels=["check"]),
        )
        for name, found in run_checks(seen).items():
            failing.add_metric([name.replace(" ", "_")], bool(found))
        yield failing
        yield _by_outcome("deliveries", "Webhook deliveries", DELIVERIES, totals)
        yield _by_outcome("commands", "Commands that have ended", FINAL, totals)
        bounds = [*map(str, audit_trail.TRIGGER_BUCKETS), "+Inf"]
        yield HistogramMetricFamily(
            "runci_comment_to_trigger_seconds",
            "From the writing of a comment to its first accepted start",
            buckets=list(zip(bounds, accumulate(totals.get(f"trigger:{bound}", 0) for bound in bounds), strict=True)),
            sum_value=totals.get("trigger:sum", 0),
        )
        yield GaugeMetricFamily("runci_workers", "Live workers", health.workers)
        yield GaugeMetricFamily("runci_backlog", "Pull requests and repositories waiting for a worker", health.backlog)
        yield GaugeMetricFamily("runci_backlog_age_seconds", "The longest such wait", health.oldest_seconds)
        yield GaugeMetricFamily("runci_dead_events", "Entries in `runci dead`", health.dead)
        yield GaugeMetricFamily("runci_redis_writable", "1 if Redis takes writes", health.write_problem is None)
        yield GaugeMetricFamily("runci_redis_may_evict", "1 if Redis drops keys when full", health.eviction.possible)
        yield CounterMetricFamily("runci_redis_evicted_keys", "Keys that Redis has dropped", health.eviction.evicted)
        yield from _quota_metrics(seen.quotas)


def _quota_metrics(installations: list[deployment.InstallationQuota]) -> list[Metric]:
    by = ["installation"]
    remaining = GaugeMetricFamily("runci_github_quota_remaining", "Calls left this hour", labels=by)
    limit = GaugeMetricFamily("runci_github_quota_limit", "Calls allowed an hour", labels=by)
    writes = GaugeMetricFamily("runci_github_writes_remaining", "Writes left of those that count this hour", labels=by)
    waits = GaugeMetricFamily(
        "runci_github_write_wait_seconds", "How long the last write in line still waits", labels=[*by, "priority"]
    )
    for installation in installations:
        remaining.add_metric([str(installation.id)], installation.quota.remaining)
        limit.add_metric([str(installation.id)], installation.quota.limit)
        writes.add_metric([str(installation.id)], installation.writes_left)
        for priority, seconds in installation.write_waits.items():
            waits.add_metric([str(installation.id), priority.name.lower()], seconds)
    return [remaining, limit, writes, waits]


def _by_outcome(name: str, meaning: str, outcomes: tuple[str, ...], totals: dict[str, float]) -> Metric:
    family = CounterMetricFamily(f"runci_{name}", meaning, labels=["outcome"])
    for outcome in outcomes:
        family.add_metric([outcome.replace(" ", "_")], totals.get(f"{name}:{outcome}", 0))
    return family


def page(redis: Redis, settings: Settings, now: HostTime) -> Response:
    return Response(generate_latest(_Deployment(redis, settings, now)), content_type=CONTENT_TYPE_PLAIN_0_0_4)

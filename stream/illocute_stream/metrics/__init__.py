"""Prometheus metrics, listed in `docs/monitoring.md`. No label holds users' text or has unbounded values."""

from illocute_stream.metrics.registry import Metrics

__all__ = ["Metrics"]

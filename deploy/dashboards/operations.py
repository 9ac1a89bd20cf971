"""Whether the workers keep up, where their time goes, and what they refuse or repeat."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from .panels import PER_SECOND, SECONDS, SHARE, firing, lines, listing, number, page, stacked
from .queries import RECENT, WITH_GATEWAY, increase, mean, quantile, rate, ratio, series

_BATCHES, _MESSAGES = "illocute_batch_messages", "illocute_batch_messages_sum"
_LATENCY, _STAGES = "illocute_latency_seconds", "illocute_stage_seconds"
_REJECTIONS = "illocute_rejections_total"
_LAG = series("illocute_consumer_lag_records")
_WORKER = "{{instance}}"


def operations() -> Dashboard:
    summary = [
        number("Workers", "Those that answered the last scrape.", f"sum({series('up')})"),
        number("Messages", "A second, over five minutes.", rate(_MESSAGES, over="5m"), PER_SECOND),
        number("Waiting", "Records that no worker has read yet.", f"sum({_LAG})"),
        number("Latency, p99", "End to end, over five minutes.", quantile(0.99, _LATENCY, over="5m"), SECONDS),
        number("Rejected", "Of the period's records.", ratio(increase(_REJECTIONS), increase(_MESSAGES)), SHARE, 0.01),
        number("State resets", "In the period.", f"round({increase('illocute_state_resets_total')})", alarm=1),
    ]
    versions = listing(
        "Models",
        "Workers differ only during a roll-out, or for a moment after new topics are published.",
        f"{series('illocute_topics_version')} * on (instance) group_left (model) {series('illocute_model_info')}",
        {"instance": "Worker", "model": "Model", "Value": "Version of the topics"},
    )
    flow = [
        lines(
            "Throughput",
            "Messages in and events out, a second.",
            {"message": rate(_MESSAGES), "{{type}}": rate("illocute_events_total", by="type")},
            PER_SECOND,
        ),
        lines("Consumer lag", "One worker far above the rest has a hot partition.", {_WORKER: _LAG}),
        lines(
            "Batch size",
            "Batches grow with load. At 256 messages a worker has no room left.",
            {"mean": mean(_BATCHES), "p95": quantile(0.95, _BATCHES)},
        ),
    ]
    latency = [
        lines(
            "End-to-end latency",
            "From a record's Kafka timestamp until its events are published.",
            {f"p{percent}": quantile(percent / 100, _LATENCY) for percent in (50, 95, 99)},
            SECONDS,
        ),
        stacked(
            "Mean time by stage",
            "For a batch. The step is the model, publish is Kafka, and read, write and release are Redis.",
            {"{{stage}}": mean(_STAGES, by="stage")},
            SECONDS,
        ),
        lines("p99 time by stage", "For a batch.", {"{{stage}}": quantile(0.99, _STAGES, by="stage")}, SECONDS),
    ]
    faults = [
        lines(
            "Rejections",
            "The rejected topic says where each record is.",
            {"{{reason}}": rate(_REJECTIONS, by="reason")},
            PER_SECOND,
        ),
        lines(
            "Repeats",
            "All harmless. Duplicates come from senders, redeliveries from crashes and rebalances, and conflicts "
            "from a conversation that is spread over partitions.",
            {name: rate(f"illocute_{name}_total") for name in ("duplicates", "redeliveries", "conflicts")},
            PER_SECOND,
        ),
        lines(
            "Resets and forced paths",
            "A reset costs a conversation its context. A forced path settles labels early.",
            {
                "{{cause}}": increase("illocute_state_resets_total", by="cause", over=RECENT),
                "forced_path": increase("illocute_forced_paths_total", over=RECENT),
            },
        ),
    ]
    workers = [
        lines("Busy", "Time spent on batches.", {_WORKER: rate(f"{_STAGES}_sum", by="instance")}, SHARE).max(1),
        lines("CPU", "Of one core.", {_WORKER: rate("process_cpu_seconds_total", by="instance")}, SHARE),
        lines("Memory", "Resident.", {_WORKER: series("process_resident_memory_bytes")}, "bytes"),
        lines(
            "Time without progress",
            "An idle worker that can reach Kafka and Redis counts as making progress.",
            {_WORKER: series("illocute_stalled_seconds")},
            SECONDS,
            alarm=60,
        ),
    ]
    gateway = [
        lines(
            "Requests",
            "To the API, by route and status. A 503 means that Kafka did not take the messages.",
            {
                "{{route}} {{status}}": "sum by (route, status) "
                f'(rate(illocute_http_requests_total{{{WITH_GATEWAY}, route=~"/v1/.*"}}[{RECENT}]))'
            },
            PER_SECOND,
        ),
        lines("Subscribers", "Open event streams.", {"streams": f"sum(illocute_subscribers{{{WITH_GATEWAY}}})"}),
    ]
    return page(
        "Operations",
        "Throughput, lag, latency, faults, workers and the gateway.",
        "3h",
        {
            "Summary": [summary, [firing("Illocute.*").height(6), versions.height(6)]],
            "Flow": [flow, latency],
            "Faults": [faults],
            "Workers": [workers],
            "Gateway": [gateway],
        },
    )

"""The PromQL that panels share. Each sums over the chosen deployment's workers before it divides."""

RECENT = "$__rate_interval"
WHOLE = "$__range"
WITH_GATEWAY = 'job=~"${job}(-gateway)?"'  # the gateway has a job of its own, unless the server is embedded


def series(name: str, *matchers: str) -> str:
    return name + "{" + ", ".join(['job="$job"', *matchers]) + "}"


def rate(name: str, *matchers: str, by: str = "", over: str = RECENT) -> str:
    return _sum(f"rate({series(name, *matchers)}[{over}])", by)


def increase(name: str, *matchers: str, by: str = "", over: str = WHOLE) -> str:
    return _sum(f"increase({series(name, *matchers)}[{over}])", by)


def ratio(part: str, whole: str) -> str:
    """Nothing, and not NaN, while there is no traffic."""
    return f"{part} / ({whole} > 0)"


def shares(name: str, by: str, over: str = RECENT) -> str:
    return f"{rate(name, by=by, over=over)} / on () group_left () ({rate(name, over=over)} > 0)"


def mean(histogram: str, by: str = "", over: str = RECENT) -> str:
    return ratio(rate(f"{histogram}_sum", by=by, over=over), rate(f"{histogram}_count", by=by, over=over))


def quantile(fraction: float, histogram: str, by: str = "", over: str = RECENT) -> str:
    buckets = rate(f"{histogram}_bucket", by=f"le, {by}" if by else "le", over=over)
    return f"histogram_quantile({fraction}, {buckets}) >= 0"  # which drops the NaN of an idle period


def with_words(by_topic: str) -> str:
    """Name each topic by its latest words, so that it stays one line while they change and while workers disagree."""
    return f"({by_topic}) * on (topic) group_left (words) topk by (topic) (1, {series('illocute_topic_info')} @ end())"


def _sum(expression: str, by: str) -> str:
    return f"sum by ({by}) ({expression})" if by else f"sum({expression})"

"""Who is asking for what they should not, and whether that is more than usual."""

from grafana_foundation_sdk.builders import timeseries
from grafana_foundation_sdk.models.common import GraphDrawStyle
from grafana_foundation_sdk.models.dashboard import Dashboard, DynamicConfigValue

from .panels import Line, firing, lines, listing, number, page, ranking, stacked
from .queries import increase, ratio

_ALERTS, _MESSAGES = "illocute_alerts_total", "illocute_batch_messages_sum"
_COLORS = {"high": "red", "medium": "orange", "low": "yellow"}


def security() -> Dashboard:
    def count(*matchers: str, by: str = "") -> str:
        return f"round({increase(_ALERTS, *matchers, by=by)})"

    summary: Line = [
        number("High", "Alerts of high severity in the period.", count('severity="high"'), alarm=1),
        number("Medium", "Alerts of medium severity in the period.", count('severity="medium"')),
        number("Low", "Alerts of low severity in the period.", count('severity="low"')),
        number(
            "Secrets disclosed",
            "Events have them redacted, but the messages topic and the other party have them in full.",
            count('intent="secret_disclosure"'),
            alarm=1,
        ),
    ]
    by_severity = _bars("severity")
    for severity, color in _COLORS.items():
        by_severity.override_by_name(severity, [DynamicConfigValue("color", {"mode": "fixed", "fixedColor": color})])
    hourly = ratio(increase(_ALERTS, over="1h"), increase(_MESSAGES, over="1h"))
    totals: Line = [
        ranking("Intents", "Alerts in the period.", "{{intent}}", count(by="intent")),
        listing(
            "Intents by severity",
            "Alerts in the period. Their evidence is on the alerts topic.",
            f"sort_desc({count(by='intent, severity')} > 0)",
            {"intent": "Intent", "severity": "Severity", "Value": "Alerts"},
        ).no_value("None"),
    ]
    pressure: Line = [
        lines(
            "Alerts per 1,000 messages",
            "Over an hour. A campaign raises this, and a busy day does not.",
            {"alerts": f"1000 * {hourly}"},
        ),
        firing("IllocuteHighSeverityAlert"),
    ]
    return page(
        "Security",
        "Alerts by intent and severity.",
        "24h",
        {"Summary": [summary, pressure], "Alerts": [[by_severity, _bars("intent")], totals]},
    )


def _bars(label: str) -> timeseries.Panel:
    """Alerts are too rare to read as a rate, so each bar counts those of its own interval."""
    counts = {"{{" + label + "}}": f"round({increase(_ALERTS, by=label, over='$__interval')})"}
    panel = stacked(f"Alerts by {label}", "In each bar's interval.", counts)
    return panel.draw_style(GraphDrawStyle.BARS).interval("5m").max_data_points(100)

"""What people are doing and talking about, and how sure the model is."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from .panels import PER_SECOND, SHARE, Line, distribution, lines, listing, number, page, ranking, stacked
from .queries import WHOLE, increase, mean, rate, ratio, series, shares, with_words

DRIFT_ALARM = 0.15  # as in the rule IllocuteActsDrifting

_UTTERANCES, _REVISED = "illocute_utterances_total", "illocute_revised_labels_total"
_CONFIDENCE, _TOPICS = "illocute_confidence_ratio", "illocute_topic_utterances_total"
_DRIFT = series("job:illocute_utterances:drift")
_ABOUT_DRIFT = "The share of the last hour's labels that must change to match the week before. It starts after an hour."


def conversations() -> Dashboard:
    summary: Line = [
        number("Utterances", "Tagged in the period.", increase(_UTTERANCES)),
        number("Drift", _ABOUT_DRIFT, _DRIFT, SHARE, DRIFT_ALARM),
        number("Mean confidence", "Of the live labels.", mean(_CONFIDENCE, over=WHOLE), SHARE),
        number("Labels revised", "Changes per utterance.", ratio(increase(_REVISED), increase(_UTTERANCES)), SHARE),
    ]
    acts: Line = [
        stacked("Act distribution", "Shares of the live labels.", {"{{act}}": shares(_UTTERANCES, "act")}, SHARE),
        stacked("Utterances by act", "A second.", {"{{act}}": rate(_UTTERANCES, by="act")}, PER_SECOND),
    ]
    drift: Line = [
        lines("Drift over time", _ABOUT_DRIFT, {"drift": _DRIFT}, SHARE, DRIFT_ALARM),
        listing(
            "Acts that moved",
            "An act's share of the last hour, less its share of the week before.",
            f"sort_desc({series('job_act:illocute_utterances:shift')})",
            {"act": "Act", "Value": "Change in share"},
        ).unit(SHARE),
    ]
    confidence: Line = [
        distribution(
            "Confidence",
            "Weight that moves downwards means text unlike the model's training data.",
            rate(f"{_CONFIDENCE}_bucket", by="le"),
            SHARE,
        ),
        ranking("Confidence by act", "The mean.", "{{act}}", mean(_CONFIDENCE, by="act", over=WHOLE), SHARE),
    ]
    revisions: Line = [
        lines(
            "Revisions",
            "Labels changed per utterance tagged.",
            {"revised": ratio(rate(_REVISED), rate(_UTTERANCES))},
            SHARE,
        ),
        ranking(
            "Revisions by act",
            "How often an act is withdrawn, for each time that it is a live label.",
            "{{act}}",
            ratio(increase(_REVISED, by="act"), increase(_UTTERANCES, by="act")),
            SHARE,
        ),
    ]
    topic = "{{topic}}: {{words}}"
    topics: Line = [
        stacked(
            "Topic shares",
            "Of the utterances that have a topic. The words are each topic's at the end of the period.",
            {topic: with_words(shares(_TOPICS, "topic"))},
            SHARE,
        ),
        ranking(
            "Leading topics", "In the period.", topic, f"topk(12, {with_words(shares(_TOPICS, 'topic', WHOLE))})", SHARE
        ),
    ]
    return page(
        "Conversations",
        "Acts, drift, confidence, revisions and topics.",
        "24h",
        {"Summary": [summary], "Acts": [acts, drift], "Certainty": [confidence, revisions], "Topics": [topics]},
    )

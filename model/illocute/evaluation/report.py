"""An evaluation as one HTML page. It quotes no utterance, so it can be passed around."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from illocute.evaluation.labelling import Labelled
from illocute.evaluation.scores import Evaluation, true_act
from illocute.pages import templates
from illocute.pages.charts import Chart, Series
from illocute.topics.lda import TopicModel

_TOPICS_SHOWN, _SLICE = 3, 4096


class TopicShare(NamedTuple):
    words: list[str]
    share: float
    overall: float


def html_report(result: Evaluation, labelled: Sequence[Sequence[Labelled]], topics: TopicModel, source: str) -> str:
    curves = [
        Series(name, [(one.confidence, one.accuracy) for one in scores.reliability])
        for name, scores in result.labellings.items()
    ]
    ideal = Series("Calibrated", [(0, 0), (1, 1)], is_guide=True)
    chart = Chart("Reliability", "Confidence", "Accuracy", [*curves, ideal], x_ticks=[0, 0.2, 0.4, 0.6, 0.8, 1])
    return templates.get_template("evaluation.html").render(
        result=result,
        source=source,
        labellings=result.labellings,
        acts=list(result.live.acts),
        reliability=chart.svg(),
        topics=topics_of_acts([one for rows in labelled for one in rows if one.row.acts], topics),
    )


def topics_of_acts(judged: Sequence[Labelled], topics: TopicModel) -> dict[str, list[TopicShare]]:
    """Each true act's leading topics, by their mean share of its utterances (figure 3 of the paper)."""
    sums = defaultdict[str, np.ndarray](lambda: np.zeros(len(topics)))
    for start in range(0, len(judged), _SLICE):
        part = judged[start : start + _SLICE]
        for one, counts in zip(part, topics.infer([one.tag.text for one in part]), strict=True):
            if total := counts.sum():
                sums[true_act(one.row, one.tag.act)] += counts / total
    overall = np.sum(list(sums.values()), axis=0)
    return {
        act: [
            TopicShare(topics.top_words(topic, 6), shares[topic] / shares.sum(), overall[topic] / overall.sum())
            for topic in np.argsort(-shares)[:_TOPICS_SHOWN]
        ]
        for act, shares in sums.items()
    }

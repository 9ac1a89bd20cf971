"""How good a model's labels are."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct

from illocute.errors import DataError
from illocute.evaluation.kappa import agreement
from illocute.evaluation.labelling import Labelled
from illocute.model import Model
from illocute.training.corpus import Row

_RESAMPLES, _BINS = 2000, 10

Interval = tuple[float, float]


class ActScores(Struct, frozen=True):
    support: int
    precision: float | None
    recall: float | None
    f1: float | None


class Bin(Struct, frozen=True):
    utterances: int
    confidence: float
    accuracy: float


class Scores(Struct, frozen=True):
    accuracy: float
    interval: Interval | None
    macro_f1: float  # over the acts that the data has
    kappa: float | None
    calibration_error: float
    acts: dict[str, ActScores]
    reliability: list[Bin]
    confusion: dict[str, dict[str, int]]  # by true act, then label


class Evaluation(Struct, frozen=True):
    model: str
    conversations: int
    utterances: int  # that have a label
    unknown_acts: list[str]  # in the data, and not the model's
    live: Scores
    redecoded: Scores
    is_offline: bool  # the re-decoded labels are those of a backward GRU
    gain: float  # in accuracy, from re-decoding
    gain_interval: Interval | None

    @property
    def labellings(self) -> dict[str, Scores]:
        return {"Live": self.live, "Offline" if self.is_offline else "Re-decoded": self.redecoded}


def check_acts(model: Model, rows: Sequence[Row]) -> None:
    """Raises `DataError` if no label could be right."""
    if not (acts := {act for row in rows for act in row.acts}):
        raise DataError("no row has an act")
    if acts.isdisjoint(model.acts):
        raise DataError(f"the model has none of the data's acts, such as {min(acts)!r}: name another with --model")


def evaluate(model: Model, labelled: Sequence[Sequence[Labelled]]) -> Evaluation:
    """Score the rows that have an act."""
    judged = [kept for rows in labelled if (kept := [one for one in rows if one.row.acts])]
    acts = {act for rows in judged for one in rows for act in (*one.row.acts, one.tag.act, one.redecoded)}
    live, redecoded = (_scores(judged, acts, pick) for pick in (lambda one: one.tag.act, lambda one: one.redecoded))
    gains = [sum(is_right(one.row, one.redecoded) - is_right(one.row, one.tag.act) for one in rows) for rows in judged]
    sizes = list(map(len, judged))
    return Evaluation(
        model=model.id,
        conversations=len(judged),
        utterances=sum(sizes),
        unknown_acts=sorted(acts.difference(model.acts)),
        live=live,
        redecoded=redecoded,
        is_offline=model.network.config.backward,
        gain=sum(gains) / sum(sizes),
        gain_interval=bootstrap(gains, sizes),
    )


def true_act(row: Row, label: str) -> str:
    """Of several that may be right, the one that was chosen. Of a teacher's, the likeliest."""
    if isinstance(row.act, dict):
        return max(row.act, key=row.act.__getitem__)
    return label if label in row.acts else row.acts[0]


def is_right(row: Row, label: str) -> bool:
    return true_act(row, label) == label


def bootstrap(counts: Sequence[int], sizes: Sequence[int]) -> Interval | None:
    """A 95% percentile interval for `sum(counts) / sum(sizes)`, from resampling whole conversations."""
    if len(sizes) < 2:
        return None
    # Conversations with the same figures are drawn as one, so the time hardly grows with their number.
    kinds, copies = np.unique(np.stack([counts, sizes], axis=1), axis=0, return_counts=True)
    totals = np.random.default_rng(0).multinomial(len(sizes), copies / len(sizes), _RESAMPLES) @ kinds
    low, high = np.quantile(totals[:, 0] / totals[:, 1], [0.025, 0.975])
    return float(low), float(high)


def _scores(judged: Sequence[Sequence[Labelled]], acts: set[str], pick: Callable[[Labelled], str]) -> Scores:
    every = [one for rows in judged for one in rows]
    pairs = [(true_act(one.row, pick(one)), pick(one)) for one in every]
    confusion: dict[str, Counter[str]] = defaultdict(Counter)
    for act, label in pairs:
        confusion[act][label] += 1
    wanted, found = (Counter(side) for side in zip(*pairs, strict=True))
    by_act = {
        act: _act_scores(confusion.get(act, Counter())[act], wanted[act], found[act])
        for act in sorted(acts, key=lambda act: (-wanted[act], act))
    }
    hits = [act == label for act, label in pairs]
    bins = _reliability([one.tag.marginals.get(pick(one), 0.0) for one in every], hits)
    hits_by_conversation = [sum(is_right(one.row, pick(one)) for one in rows) for rows in judged]
    agreed = agreement(pairs)
    return Scores(
        accuracy=sum(hits) / len(hits),
        interval=bootstrap(hits_by_conversation, list(map(len, judged))),
        macro_f1=sum(by_act[act].f1 or 0 for act in wanted) / len(wanted),
        kappa=agreed.kappa if agreed else None,
        calibration_error=sum(one.utterances * abs(one.confidence - one.accuracy) for one in bins) / len(hits),
        acts=by_act,
        reliability=bins,
        confusion={act: dict(labels) for act, labels in confusion.items()},
    )


def _act_scores(right: int, wanted: int, found: int) -> ActScores:
    precision, recall, f1 = (right / total if total else None for total in (found, wanted, (wanted + found) / 2))
    return ActScores(wanted, precision, recall, f1)


def _reliability(confidences: Sequence[float], hits: Sequence[bool]) -> list[Bin]:
    """Bins of equal width (Guo et al. 2017)."""
    bins = np.minimum((_BINS * np.array(confidences)).astype(int), _BINS - 1)
    sums = zip(np.bincount(bins).tolist(), np.bincount(bins, confidences), np.bincount(bins, hits), strict=True)
    return [Bin(size, float(sure / size), float(right / size)) for size, sure, right in sums if size]

"""Agreement beyond chance, as in Core's addendum to "Coding Dialogs with the DAMSL Annotation Scheme"."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import erfc, sqrt

from msgspec import Struct


class Agreement(Struct, frozen=True):
    """Kappa and what follows from it are `None` when only one label was ever used."""

    items: int
    ratings: int
    pa: float  # the share of an item's pairs of raters that agree, averaged over the items
    pe: float  # that share by chance, from all the ratings pooled
    kappa: float | None = None
    variance: float | None = None  # if raters agreed by chance alone (Fleiss, Nee and Landis 1979)
    z: float | None = None
    p: float | None = None  # one-tailed
    addendum_variance: float | None = None  # Siegel and Castellan's, which is too large when labels are skewed
    addendum_z: float | None = None
    addendum_p: float | None = None


def agreement(items: Iterable[Sequence[str]]) -> Agreement | None:
    """Scott's pi for two raters and Fleiss's kappa for more, from the labels that each item got.

    Items may have different numbers of raters. Those with one are left out, and with none left there is no result.

    >>> result = agreement([["yes", "yes"], ["yes", "no"], ["no", "no"], ["no", "no"]])
    >>> result.pa, result.pe, round(result.kappa, 3)
    (0.75, 0.53125, 0.467)
    """
    patterns = Counter(tuple(sorted(labels)) for labels in items if len(labels) > 1)
    if not patterns:
        return None
    agreeing, labels, raters = 0.0, Counter[str](), Counter[int]()
    for pattern, times in patterns.items():
        votes, size = Counter(pattern), len(pattern)
        agreeing += times * sum(count * (count - 1) for count in votes.values()) / (size * (size - 1))
        labels.update({label: times * count for label, count in votes.items()})
        raters[size] += times
    count, ratings = raters.total(), labels.total()
    pa = agreeing / count
    pe, cubes = (sum((used / ratings) ** power for used in labels.values()) for power in (2, 3))
    if len(labels) == 1:
        return Agreement(count, ratings, pa, pe)

    kappa = (pa - pe) / (1 - pe)
    variance = _chance_variance(raters, pe, cubes)
    theirs = sum(n * addendum_variance(count, size, pe, cubes) for size, n in raters.items()) / count
    return Agreement(count, ratings, pa, pe, kappa, *significance(kappa, variance), *significance(kappa, theirs))


def addendum_variance(items: int, raters: int, pe: float, cubes: float) -> float:
    """`cubes` is the sum of each label's share cubed."""
    spread = pe - (2 * raters - 3) * pe**2 + 2 * (raters - 2) * cubes
    return 2 / (items * raters * (raters - 1)) * spread / (1 - pe) ** 2


def significance(kappa: float, variance: float) -> tuple[float, float, float]:
    """The variance, z and one-tailed p."""
    z = kappa / sqrt(variance)
    return variance, z, erfc(z / sqrt(2)) / 2


def _chance_variance(raters: Counter[int], pe: float, cubes: float) -> float:
    """Fleiss, Nee and Landis's formula, taken item by item. `raters` counts the items that have each number of them."""
    items, ratings = raters.total(), sum(size * n for size, n in raters.items())
    of_pairs = sum(2 * n / (size * (size - 1)) for size, n in raters.items()) / items**2 * (pe + pe**2 - 2 * cubes)
    # PA weighs items alike and PE weighs ratings alike, which adds variance unless all items have as many raters.
    of_weights = 4 * (cubes - pe**2) * sum(n * (1 / items - size / ratings) ** 2 / size for size, n in raters.items())
    return (of_pairs + of_weights) / (1 - pe) ** 2

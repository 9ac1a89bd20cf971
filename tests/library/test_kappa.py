import random
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from statsmodels.stats.inter_rater import aggregate_raters, cohens_kappa, fleiss_kappa

from illocute.evaluation.kappa import addendum_variance, agreement, significance

# The addendum's tables 1, 3 and 5: PA, PE, kappa and the level of significance.
ADDENDUM = {
    "statement": (0.82, 0.47, 0.67, 0.000005),
    "influence on addressee": (0.88, 0.60, 0.71, 0.000005),
    "other forward function": (0.92, 0.85, 0.48, 0.000005),
    "understanding": (0.83, 0.59, 0.58, 0.000005),
    "agreement": (0.78, 0.61, 0.43, 0.000005),
    "answer": (0.95, 0.72, 0.81, 0.000005),
    "response to": (0.83, 0.28, 0.77, 0.000005),
    "information level": (0.82, 0.56, 0.59, 0.000005),
    "abandoned": (0.98, 0.93, 0.62, 0.00005),
}
ADDENDUM_ITEMS = 604


def tables(raters):
    return st.lists(st.lists(st.sampled_from("abc"), min_size=raters, max_size=raters), min_size=2, max_size=30)


@given(st.integers(2, 5).flatmap(tables))
def test_kappa_equals_that_of_statsmodels(items):
    assume(len({label for item in items for label in item}) > 1)
    assert agreement(items).kappa == pytest.approx(fleiss_kappa(aggregate_raters(np.array(items))[0]))


def test_two_raters_get_scotts_pi_and_not_cohens_kappa():
    items = [["a", "a"]] * 25 + [["a", "b"]] * 35 + [["b", "a"]] * 5 + [["b", "b"]] * 35
    assert agreement(items).kappa == pytest.approx((0.6 - 0.505) / (1 - 0.505))
    assert cohens_kappa(np.array([[25, 35], [5, 35]])).kappa == pytest.approx(0.259, abs=0.001)


@given(st.lists(st.lists(st.sampled_from("abc"), max_size=5), max_size=20), st.randoms())
def test_neither_order_nor_lone_ratings_matter(items, chance):
    shuffled = [chance.sample(item, len(item)) for item in chance.sample(items, len(items))]
    first, second = agreement(items), agreement([*shuffled, ["z"]])
    assert (first is None) == (second is None)
    if first:
        assert (first.pa, first.pe, first.kappa, first.z) == pytest.approx(
            (second.pa, second.pe, second.kappa, second.z)
        )


def test_each_item_counts_once_in_pa_and_each_rating_once_in_pe():
    result = agreement([["a", "a"], ["a", "b", "b"], ["c"]])
    assert (result.items, result.ratings) == (2, 5)
    assert (result.pa, result.pe) == pytest.approx(((1 + 1 / 3) / 2, 0.6**2 + 0.4**2))


def test_kappa_is_undefined_when_one_label_is_all_there_is():
    result = agreement([["a", "a"]] * 3)
    assert (result.pa, result.pe, result.kappa, result.p) == (1, 1, None, None)


@pytest.mark.parametrize("raters", [[2], [3], [2, 2, 3, 8]])
def test_the_variance_is_that_of_raters_who_guess(raters):
    chance, sizes = random.Random(1), raters * (300 // len(raters))
    results = [agreement([chance.choices("ab", [0.9, 0.1], k=size) for size in sizes]) for _ in range(600)]
    simulated = np.var([result.kappa for result in results])
    assert np.mean([result.variance for result in results]) == pytest.approx(simulated, rel=0.15)
    assert np.mean([result.addendum_variance for result in results]) > 2 * simulated


def test_the_two_variances_agree_when_labels_are_even():
    result = agreement([["a", "a"], ["a", "b"], ["b", "b"], ["c", "c"], ["c", "a"], ["b", "c"]])
    assert result.variance == pytest.approx(result.addendum_variance)


@pytest.mark.parametrize(("pa", "pe", "kappa", "level"), ADDENDUM.values(), ids=ADDENDUM)
def test_the_addendums_tables_are_reproduced(pa, pe, kappa, level):
    """Its PA and PE are rounded to two places, so some table of ratings must round to all three of its figures."""
    fitting = [
        result
        for result in map(agreement, tables_near(pa, pe))
        if (round(result.pa, 2), round(result.pe, 2), round(result.kappa, 2)) == (pa, pe, kappa)
    ]
    assert fitting
    assert any(result.addendum_p <= level for result in fitting)
    p = significance(kappa, addendum_variance(ADDENDUM_ITEMS, 2, pe, cubes=0))[2]
    assert p <= level
    assert level == 0.000005 or p > 0.000005


def tables_near(pa, pe):
    """Two raters, one common label, and one or four that share the rest."""
    for disagreements in range(round(ADDENDUM_ITEMS * (0.995 - pa)), round(ADDENDUM_ITEMS * (1.005 - pa)) + 1):
        for rare, kinds in product(range(ADDENDUM_ITEMS - disagreements), (1, 4)):
            rest = (rare + disagreements / 2) / ADDENDUM_ITEMS
            if abs((1 - rest) ** 2 + rest**2 / kinds - pe) < 0.006:
                others = ["bcde"[number % kinds] for number in range(rare + disagreements)]
                agreed = [(label, label) for label in others[:rare]] + [("a", "a")] * (ADDENDUM_ITEMS - len(others))
                yield agreed + [("a", label) for label in others[rare:]]

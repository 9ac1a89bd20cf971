"""The CRF and the decoder against enumeration of every path."""

from itertools import pairwise, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from illocute.engine.viterbi import MAX_UNMERGED, Chain, Decoder, Trellis
from illocute.network.crf import CRF
from illocute.network.packing import Packing

LABELS = 3
seeds = st.integers(0, 10_000)
lengths = st.lists(st.integers(1, 5), min_size=1, max_size=3)


def problem(seed, rows):
    torch.manual_seed(seed)
    crf = CRF(LABELS).requires_grad_(False)
    crf.start.normal_()
    crf.transitions.normal_(std=2)
    return crf, 2 * torch.randn(rows, LABELS)


def every_path(crf, scores):
    start, transitions, scores = crf.start.tolist(), crf.transitions.tolist(), scores.tolist()
    paths = list(product(range(LABELS), repeat=len(scores)))
    totals = [
        start[path[0]]
        + sum(row[label] for row, label in zip(scores, path, strict=True))
        + sum(transitions[before][after] for before, after in pairwise(path))
        for path in paths
    ]
    return torch.tensor(paths), torch.tensor(totals)


def marginal(paths, totals, position):
    return torch.zeros(LABELS).index_add(0, paths[:, position], totals.softmax(0))


@given(seeds, lengths)
def test_filtered_marginals_equal_enumeration_of_each_prefix(seed, lengths):
    crf, scores = problem(seed, sum(lengths))
    wanted = [
        marginal(*every_path(crf, sequence[: end + 1]), end)
        for sequence in scores.split(lengths)
        for end in range(len(sequence))
    ]
    torch.testing.assert_close(crf.filter(scores, Packing(lengths)).log_marginals.exp(), torch.stack(wanted))


@given(seeds, lengths)
def test_partition_function_and_smoothed_marginals_equal_enumeration(seed, lengths):
    crf, scores = problem(seed, sum(lengths))
    enumerated = [every_path(crf, sequence) for sequence in scores.split(lengths)]
    partition = sum(totals.logsumexp(0) for _, totals in enumerated)
    marginals = [marginal(paths, totals, at) for paths, totals in enumerated for at in range(paths.shape[1])]
    torch.testing.assert_close(crf.log_partition(scores, Packing(lengths)), partition)
    torch.testing.assert_close(crf.marginals(scores, Packing(lengths)), torch.stack(marginals))


@given(seeds, st.integers(1, 5))
def test_loss_is_that_of_all_the_allowed_paths_together(seed, length):
    crf, scores = problem(seed, length)
    allowed = torch.rand(length, LABELS).argsort(1) <= torch.randint(LABELS, (length, 1))
    paths, totals = every_path(crf, scores)
    admitted = allowed[torch.arange(length), paths].all(1)
    wanted = totals.logsumexp(0) - totals[admitted].logsumexp(0)
    torch.testing.assert_close(crf.loss(scores, Packing([length]), allowed), wanted, atol=1e-4, rtol=1e-4)


def test_scores_of_the_wrong_shape_are_refused_with_both_shapes():
    with pytest.raises(ValueError, match=r"\(4, 3\), got \(4, 2\)"):
        CRF(LABELS).filter(torch.zeros(4, 2), Packing([4]))


@given(seeds, st.lists(st.booleans(), min_size=1, max_size=7), st.integers(0, 3))
def test_streaming_viterbi_equals_enumeration_whenever_it_settles(seed, settle_after, lookahead):
    crf, _ = problem(seed, 0)
    rows = torch.randn(len(settle_after), 1 + lookahead, LABELS)
    trellis, shown, totals = Trellis(), [], torch.zeros(len(rows), LABELS)
    for position, (row, settle) in enumerate(zip(rows, settle_after, strict=True)):
        for back in range(min(position, lookahead) + 1):
            totals[position - back] += row[back]
        decoder = Decoder(Chain.of(crf), trellis)
        decoder.add(row.numpy(), 0)
        shown.append(0)
        for back, old, new in decoder.relabel():
            assert shown[-back] == old
            shown[-back] = new
        if settle:
            decoder.settle()
        trellis = decoder.trellis()
        paths, scores = every_path(crf, totals[: position + 1])
        assert shown == paths[scores.argmax()].tolist()


def test_paths_that_never_merge_are_forced_and_counted():
    crf = CRF(2).requires_grad_(False)
    crf.transitions.copy_(50 * torch.eye(2))
    decoder, longest = Decoder(Chain.of(crf), Trellis()), 0
    for _ in range(MAX_UNMERGED + 10):
        decoder.add(np.zeros((1, 2), np.float32), 0)
        decoder.relabel()
        decoder.settle()
        longest = max(longest, decoder.unsettled)
    assert (decoder.forced, longest) == (1, MAX_UNMERGED - 1)

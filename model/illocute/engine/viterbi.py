"""Viterbi decoding (equation 11) of a conversation that has no known end, in bounded memory.

Once the best paths into every label agree on an utterance, no later one can change it, so its back-pointers are
dropped. Only the tail in which the paths have not merged is kept.
"""

from typing import NamedTuple

import msgspec
import numpy as np

from illocute.arrays import Floats, Ints
from illocute.network.crf import CRF

MAX_UNMERGED = 64


class Trellis(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A decoder's state. The unsettled utterances are first those absorbed, then those pending."""

    best: bytes = b""  # float32 [acts]: the best path's score into each label of the last absorbed utterance
    pointers: bytes = b""  # uint8 [absorbed, acts]
    pending: bytes = b""  # float32 [up to lookahead, acts]: scores that later utterances will still add to
    shown: bytes = b""  # uint8 [unsettled]: the labels as last reported


class Chain(NamedTuple):
    """A CRF's scores, as decoding reads them."""

    start: Floats
    into: Floats  # [to, from]
    rows: Ints  # where each of its rows starts

    @classmethod
    def of(cls, crf: CRF) -> "Chain":
        start = crf.start.numpy(force=True)
        return cls(start, crf.transitions.numpy(force=True).T.copy(), len(start) * np.arange(len(start)))


class Relabelled(NamedTuple):
    back: int  # 1 is the latest utterance
    old: int
    new: int


class Decoder:
    """Works on a copy of one conversation's `Trellis`."""

    def __init__(self, chain: Chain, trellis: Trellis) -> None:
        self._start, self._into, self._rows = chain
        acts = len(self._start)
        self._best = np.frombuffer(trellis.best, np.float32)
        self._pointers = [trellis.pointers[start : start + acts] for start in range(0, len(trellis.pointers), acts)]
        self._pending: Floats = np.frombuffer(trellis.pending, np.float32).reshape(-1, acts)
        self._shown = bytearray(trellis.shown)
        self.forced = 0

    @property
    def unsettled(self) -> int:
        return len(self._shown)

    def trellis(self) -> Trellis:
        return Trellis(self._best.tobytes(), b"".join(self._pointers), self._pending.tobytes(), bytes(self._shown))

    def add(self, scores: Floats, label: int) -> None:
        """Take the next utterance: its [1 + lookahead, acts] row of `Scores.acts`, and the label it was shown with."""
        waiting = len(self._pending)
        pending = scores[waiting::-1].copy()
        pending[:waiting] += self._pending
        if len(pending) == len(scores):
            self._best = self._advance(self._best, pending[0], self._pointers)
            pending = pending[1:]
        self._pending = pending
        self._shown.append(label)

    def relabel(self) -> list[Relabelled]:
        """Show the best path so far, and return what that changes. Later decoding is not affected."""
        best, pointers = self._best, self._pointers.copy()
        for scores in self._pending:
            best = self._advance(best, scores, pointers)
        if not pointers:
            return []
        label, changes = int(best.argmax()), []
        for back, step in enumerate(reversed(pointers), 1):
            if self._shown[-back] != label:
                changes.append(Relabelled(back, self._shown[-back], label))
                self._shown[-back] = label
            label = step[label]
        return changes[::-1]

    def settle(self) -> None:
        """After `relabel`, forget the utterances on which all paths agree. Too long a tail is forced to agree."""
        labels, unmerged = set(range(len(self._start))), 0
        for step in reversed(self._pointers):
            if len(labels) == 1:
                break
            labels = {step[label] for label in labels}
            unmerged += 1
        if unmerged >= MAX_UNMERGED:
            self.forced += 1
            self._commit(len(self._pointers))
        else:
            merged = len(self._pointers) - unmerged
            del self._pointers[:merged], self._shown[:merged]

    def finish(self) -> None:
        """After `relabel`, settle everything. A later utterance continues from the last label."""
        self._commit(len(self._shown))
        self._pending = self._pending[:0]

    def _commit(self, count: int) -> None:
        if count:
            self._best = np.full_like(self._start, -np.inf)
            self._best[self._shown[count - 1]] = 0
            del self._pointers[:count], self._shown[:count]

    def _advance(self, best: Floats, scores: Floats, pointers: list[bytes]) -> Floats:
        if not len(best):
            pointers.append(bytes(len(scores)))
            return self._start + scores
        paths = self._into + best
        sources = paths.argmax(1)
        pointers.append(sources.astype(np.uint8).tobytes())
        ahead: Floats = paths.take(self._rows + sources) + scores
        ahead -= ahead[0]  # or a long conversation's scores would outgrow float32's precision
        return ahead


def best_path(crf: CRF, scores: Floats) -> list[int]:
    """Decode a whole conversation's [utterances, acts] scores."""
    decoder, path = Decoder(Chain.of(crf), Trellis()), [0] * len(scores)
    for row in scores:
        decoder.add(row[None], 0)
    for back, _, label in decoder.relabel():
        path[-back] = label
    return path

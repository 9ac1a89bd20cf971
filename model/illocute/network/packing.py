"""Lay out sequences of unequal length step by step, with no padding."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from illocute.arrays import Ints


class Packing:
    """The rows of many sequences, reordered so that a recurrence can take one step in all of them at once.

    "Flat" order is sequence after sequence. "Packed" order is every first row, then every second row, and so on,
    with the longest sequence first: the sequences still running at a step are then a prefix of the step before.

    >>> packing = Packing([1, 3, 2])
    >>> packing.sizes, packing.pack(torch.tensor([10, 20, 21, 22, 30, 31])).tolist()
    ([3, 2, 1], [20, 30, 10, 21, 31, 22])
    """

    def __init__(self, lengths: ArrayLike) -> None:
        self.lengths: Ints = np.asarray(lengths, dtype=np.int64)
        self.longest_first: Ints = np.argsort(-self.lengths, kind="stable")
        running = np.arange(self.lengths.max())[:, None] < self.lengths[self.longest_first]
        step, self.lane = np.nonzero(running)  # of each packed row
        self.sizes: list[int] = running.sum(axis=1).tolist()
        self.sequence: Ints = self.longest_first[self.lane]
        ends = self.lengths.cumsum()
        self.first_rows: Ints = ends - self.lengths  # flat
        self.last_rows: Ints = ends - 1
        self.rows: Ints = self.first_rows[self.sequence] + step  # the flat row of each packed row
        self.mirrored_rows: Ints = self.last_rows[self.sequence] - step  # the same, reading each sequence backwards

    def pack(self, flat: Tensor) -> Tensor:
        return take(flat, self.rows)

    def unpack(self, packed: Tensor) -> Tensor:
        return take(packed, inverse(self.rows))

    def rows_followed_by(self, count: int) -> Ints:
        """The flat rows that have at least `count` later rows in their sequence."""
        last_rows = self.last_rows.repeat(self.lengths)
        return np.flatnonzero(np.arange(len(last_rows)) + count <= last_rows)


def take(source: Tensor, rows: Ints) -> Tensor:
    return source.index_select(0, torch.as_tensor(rows, device=source.device))


def inverse(permutation: Ints) -> Ints:
    result = np.empty_like(permutation)
    result[permutation] = np.arange(len(permutation))
    return result

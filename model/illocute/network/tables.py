"""Compute what depends on a word piece alone only once."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from illocute.arrays import Ints


class PieceTable:
    """When tagging, a piece's row is kept for good. At other times the weights may change, so it lasts for one call."""

    def __init__(self, vocabulary_size: int, width: int) -> None:
        self._shape = vocabulary_size, width
        self._kept: tuple[Tensor, np.ndarray] | None = None

    def look_up(self, pieces: Ints, compute: Callable[[Ints], Tensor]) -> tuple[Tensor, Ints]:
        """A table, and each piece's row in it."""
        if not torch.is_inference_mode_enabled():
            self._kept = None
            distinct, rows = np.unique(pieces, return_inverse=True)
            return compute(distinct), rows
        # A row that is never written takes no memory.
        table, is_known = self._kept = self._kept or (torch.empty(self._shape), np.zeros(self._shape[0], bool))
        if len(new := pieces[~is_known[pieces]]):
            new = np.unique(new)
            table[new] = compute(new)
            is_known[new] = True
        return table, pieces

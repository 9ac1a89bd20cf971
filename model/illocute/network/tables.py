"""Compute what depends on a word piece alone only once."""

import threading
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from illocute.arrays import Ints

KEPT_PIECES = 6000  # which chat takes about 10,000 messages to use
_UNKNOWN = -1

_lock = threading.Lock()  # not one for each table, which could then not be copied


class PieceTable:
    """When tagging, rows are kept until the table is full. At other times the weights may change, so none is kept."""

    _table: Tensor
    _rows: Ints  # by piece
    _used: int

    def __init__(self, vocabulary_size: int) -> None:
        self._vocabulary_size = vocabulary_size
        self._forget()

    def look_up(self, pieces: Ints, compute: Callable[[Ints], Tensor]) -> tuple[Tensor, Ints]:
        """A table, and each piece's row in it."""
        with _lock:
            if torch.is_inference_mode_enabled() and self._has_kept(pieces, compute):
                return self._table, self._rows[pieces]
            self._forget()
        distinct, rows = np.unique(pieces, return_inverse=True)
        return compute(distinct), rows

    def _has_kept(self, pieces: Ints, compute: Callable[[Ints], Tensor]) -> bool:
        if len(new := pieces[self._rows[pieces] == _UNKNOWN]):
            new = np.unique(new)
            if (end := self._used + len(new)) > KEPT_PIECES:
                return False
            computed = compute(new)
            if not self._used:
                self._table = computed.new_empty(KEPT_PIECES, computed.shape[1])
            self._table[self._used : end] = computed
            self._rows[new], self._used = np.arange(self._used, end), end
        return True

    def _forget(self) -> None:
        self._table, self._rows, self._used = torch.empty(0), np.full(self._vocabulary_size, _UNKNOWN), 0

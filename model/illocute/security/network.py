"""The detector's cascade: a gate reads everything, triage reads what passes in context, and a verifier decides."""

from collections.abc import Sequence
from itertools import chain, compress
from typing import NamedTuple, Self

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor, nn
from torch.nn import functional

from illocute.arrays import Ints
from illocute.labels import DAMSL
from illocute.network.packing import take
from illocute.network.precision import has_fast_bfloat16
from illocute.network.tables import PieceTable
from illocute.security.labels import LABELS, SECRET_KINDS

MAX_PIECES = 512
PRODUCT_TYPE = torch.bfloat16 if has_fast_bfloat16(torch.device("cpu")) else torch.float32
_GLANCE_LAYERS = 2
_PLACES = np.arange(3)


class DetectorConfig(Struct, frozen=True):
    vocabulary_size: int
    width: int
    heads: int
    layers: int
    gate_width: int = 96
    triage_width: int = 128


class _Flat:
    """Sequences laid end to end, so that nothing but attention is computed on padding."""

    def __init__(self, sequences: Sequence[Sequence[int]]) -> None:
        lengths = np.fromiter(map(len, sequences), np.int64)
        self.pieces = np.fromiter(chain.from_iterable(sequences), np.int64)
        self.starts = lengths.cumsum() - lengths
        self.lengths = lengths


class Skimmer(nn.Module):
    """A convolution over the verifier's word vectors, and the peak of each feature in each part of a sequence."""

    def __init__(self, config: DetectorConfig, width: int, parts: int, outputs: int) -> None:
        super().__init__()
        self.narrow = nn.Linear(config.width, width, bias=False)
        # What a piece adds to the window in which it comes first, second and third.
        self.trigrams = nn.Linear(width, 3 * width)
        self.mix, self.head = nn.Linear(parts * width, width), nn.Linear(width, outputs)
        self._shares = PieceTable(config.vocabulary_size)

    def forward(self, words: Tensor, flat: _Flat, part_starts: Ints) -> Tensor:
        """[sequences, outputs], given the [sequences, parts] places at which the parts start."""

        def shares(pieces: Ints) -> Tensor:
            narrowed = self.narrow(functional.layer_norm(take(words, pieces).float(), words.shape[1:]))
            return self.trigrams.forward(self._thinned(narrowed))

        table, rows = self._shares.look_up(flat.pieces, shares)
        # Every sequence has the same marks at its ends, so a window that wraps round learns nothing of a neighbour.
        windows = 3 * rows.take(np.arange(len(rows))[:, None] + _PLACES - 1, mode="wrap") + _PLACES
        found = functional.embedding_bag(torch.from_numpy(windows), table.view(3 * len(table), -1), mode="sum")
        offsets = torch.from_numpy(part_starts.ravel())
        peaks = functional.embedding_bag(torch.arange(len(found)), found, offsets, mode="max").relu()
        return self.head.forward(self.mix.forward(self._thinned(peaks).view(len(part_starts), -1)).relu_())

    def _thinned(self, features: Tensor) -> Tensor:
        return functional.dropout(features, 0.2) if self.training else features


class _Product(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return functional.linear(inputs.to(PRODUCT_TYPE), self.weight.to(PRODUCT_TYPE), self.bias.to(PRODUCT_TYPE))


class _Layer(nn.Module):
    """A BERT layer (Devlin et al. 2019). It is written out so that tagging needs no second framework."""

    def __init__(self, config: DetectorConfig) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.project, self.mix = _Product(width, 3 * width), _Product(width, width)
        self.expand, self.contract = _Product(width, 4 * width), _Product(4 * width, width)
        self.first_norm, self.second_norm = nn.LayerNorm(width, eps=1e-12), nn.LayerNorm(width, eps=1e-12)

    def forward(self, states: Tensor, lengths: list[int], skipped: Sequence[int]) -> Tensor:
        """Each sequence's first `skipped` rows are read, but get no output."""
        projected = self.project(_filled(states))[: len(states)].float()
        heads = projected.view(1, len(states), 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        attended = [
            functional.scaled_dot_product_attention(queries[:, :, first:], keys, values)[0]
            for (queries, keys, values), first in zip(heads.split_with_sizes(lengths, 3), skipped, strict=True)
        ]
        if any(skipped):
            parts = zip(states.split_with_sizes(lengths), skipped, strict=True)
            states = torch.cat([rows[first:] for rows, first in parts])
        mixed = self.first_norm(_filled(states) + self.mix(_filled(torch.cat(attended, 1).transpose(0, 1).flatten(1))))
        result: Tensor = self.second_norm(mixed + self.contract(functional.gelu(self.expand(mixed))))
        return result[: len(states)]


def _filled(rows: Tensor) -> Tensor:
    """oneDNN compiles and keeps a kernel for each shape, at over half a megabyte each, so it is shown few."""
    return functional.pad(rows, (0, 0, 0, -len(rows) % (16 if len(rows) <= 96 else 64)))


class Glance(NamedTuple):
    labels: Tensor  # [queries, LABELS]: a guess at the verifier's logits
    states: Tensor
    lengths: Ints
    context_lengths: Sequence[int]

    def only(self, chosen: Sequence[bool]) -> "Glance":
        queries, rows = np.flatnonzero(chosen), np.flatnonzero(np.repeat(chosen, self.lengths))
        contexts = list(compress(self.context_lengths, chosen))
        return Glance(take(self.labels, queries), take(self.states, rows), self.lengths[queries], contexts)


class Logits(NamedTuple):
    labels: Tensor  # [queries, LABELS]
    acts: Tensor  # [queries, acts]
    kinds: Tensor  # [pieces after the contexts, 1 + SECRET_KINDS], where 0 is "no secret"


class DetectorNetwork(nn.Module):
    """The verifier works out the dialogue act for itself, so the choice of act model changes no verdict."""

    def __init__(self, config: DetectorConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.words = nn.Parameter(torch.zeros(config.vocabulary_size, width), requires_grad=False)
        self.gate = Skimmer(config, config.gate_width, parts=1, outputs=1)
        self.triager = Skimmer(config, config.triage_width, parts=2, outputs=len(LABELS))
        self.positions = nn.Parameter(torch.zeros(MAX_PIECES, width))
        self.sides = nn.Parameter(torch.zeros(2, width))  # the context, and the text in question
        self.norm = nn.LayerNorm(width, eps=1e-12)
        self.layers = nn.ModuleList(_Layer(config) for _ in range(config.layers))
        self.glance_head = nn.Linear(2 * width, len(LABELS))
        self.act_head = nn.Linear(width, len(DAMSL))
        self.label_head = nn.Linear(2 * width + len(DAMSL), len(LABELS))
        self.kind_head = nn.Linear(width, 1 + len(SECRET_KINDS))

    def freeze(self) -> Self:
        """Keep the large matrices in 16 bits where that loses nothing. Call `float` before training again."""
        for module in self.modules():
            kind = PRODUCT_TYPE if isinstance(module, _Product) else torch.float32
            for parameter in module.parameters(recurse=False):
                parameter.data = parameter.data.to(torch.float16 if parameter is self.words else kind)
        return self.eval().requires_grad_(False)

    def screen(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """The gate's logit for each sequence."""
        flat = _Flat(sequences)
        return self.gate.forward(self.words, flat, flat.starts[:, None])[:, 0]

    def triage(self, sequences: Sequence[Sequence[int]], context_lengths: Sequence[int]) -> Tensor:
        """[queries, LABELS]: a quick guess at the verifier's logits."""
        flat = _Flat(sequences)
        return self.triager.forward(self.words, flat, np.stack([flat.starts, flat.starts + context_lengths], axis=1))

    def glance(self, sequences: Sequence[Sequence[int]], context_lengths: Sequence[int]) -> Glance:
        """The verifier's first layers."""
        flat = _Flat(sequences)
        positions = np.arange(len(flat.pieces)) - flat.starts.repeat(flat.lengths)
        is_text = positions >= np.repeat(context_lengths, flat.lengths)
        states = take(self.words, flat.pieces) + take(self.positions, positions)
        states = self.norm(states + take(self.sides, is_text.astype(np.int64)))
        for layer in list(self.layers)[:_GLANCE_LAYERS]:
            states = layer(states, flat.lengths.tolist(), [0] * len(sequences))
        pooled = _pooled(take(states, np.flatnonzero(is_text)), flat.lengths - context_lengths)
        return Glance(self.glance_head(pooled), states, flat.lengths, context_lengths)

    def verify(self, glance: Glance) -> Logits:
        """The rest of the verifier."""
        _, states, lengths, context_lengths = glance
        *middle, top = list(self.layers)[_GLANCE_LAYERS:]
        for layer in middle:
            states = layer(states, lengths.tolist(), [0] * len(lengths))
        states = top(states, lengths.tolist(), context_lengths)
        pooled = _pooled(states, lengths - context_lengths)
        acts = self.act_head(pooled[:, : self.config.width])
        return Logits(self.label_head(torch.cat([pooled, acts.softmax(1)], 1)), acts, self.kind_head(states))


def _pooled(states: Tensor, lengths: Ints) -> Tensor:
    """Each text's mean, then its peak."""
    return torch.stack([torch.cat([text.mean(0), text.amax(0)]) for text in states.split_with_sizes(lengths.tolist())])

"""The detector's two networks: a cheap gate that reads everything, and a verifier for what the gate lets through."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor, nn
from torch.nn import functional

from illocute.labels import DAMSL
from illocute.network.packing import take
from illocute.security.labels import LABELS, SECRET_KINDS

MAX_PIECES = 512


class DetectorConfig(Struct, frozen=True):
    vocabulary_size: int
    width: int
    heads: int
    layers: int
    gate_width: int = 96


class _Flat:
    """Sequences laid end to end, so that nothing but attention is computed on padding."""

    def __init__(self, sequences: Sequence[Sequence[int]]) -> None:
        lengths = np.fromiter(map(len, sequences), np.int64)
        self.pieces = np.fromiter(chain.from_iterable(sequences), np.int64)
        self.starts = lengths.cumsum() - lengths
        self.owners = np.arange(len(lengths)).repeat(lengths)
        self.positions = np.arange(len(self.pieces)) - self.starts[self.owners]
        self.lengths = lengths


class Gate(nn.Module):
    """One convolution over the verifier's word vectors."""

    def __init__(self, config: DetectorConfig) -> None:
        super().__init__()
        self.narrow = nn.Linear(config.width, config.gate_width, bias=False)
        self.dropout = nn.Dropout(0.2)
        self.trigrams = nn.Linear(3 * config.gate_width, config.gate_width)
        self.head = nn.Linear(config.gate_width, 1)

    def vectors(self, words: Tensor) -> Tensor:
        narrowed: Tensor = self.narrow(functional.layer_norm(words, words.shape[1:]))
        return narrowed

    def forward(self, vectors: Tensor, owners: Tensor, count: int) -> Tensor:
        """Logits for `count` texts, from the [pieces, gate_width] `vectors` of each between its start and end marks."""
        inside = (owners[:-2] == owners[2:])[:, None]
        features = self.trigrams(self.dropout(vectors).unfold(0, 3, 1).flatten(1)).relu_() * inside
        index = owners[1:-1, None].expand_as(features)
        logits: Tensor = self.head(
            features.new_zeros(count, features.shape[1]).scatter_reduce(0, index, features, "amax")
        )
        return logits[:, 0]


def _gelu(values: Tensor) -> Tensor:
    """torch's own goes through oneDNN, whose cache of a kernel for each shape grows by hundreds of megabytes."""
    return torch.erf(values * 0.5**0.5).add_(1).mul(values).mul_(0.5)


class _Layer(nn.Module):
    """A BERT layer (Devlin et al. 2019). It is written out so that tagging needs no second framework."""

    def __init__(self, config: DetectorConfig) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.project, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.expand, self.contract = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.first_norm, self.second_norm = nn.LayerNorm(width, eps=1e-12), nn.LayerNorm(width, eps=1e-12)

    def forward(self, states: Tensor, lengths: list[int]) -> Tensor:
        projected = self.project(states).view(len(states), 3, self.heads, -1).permute(1, 2, 0, 3)
        attended = [
            functional.scaled_dot_product_attention(*one.unsqueeze(1))[0] for one in projected.split(lengths, 2)
        ]
        states = self.first_norm(states + self.mix(torch.cat(attended, 1).transpose(0, 1).flatten(1)))
        result: Tensor = self.second_norm(states + self.contract(_gelu(self.expand(states))))
        return result


class Logits(NamedTuple):
    labels: Tensor  # [queries, LABELS]
    acts: Tensor  # [queries, acts]
    kinds: Tensor  # [pieces, 1 + SECRET_KINDS], where 0 is "no secret"


class DetectorNetwork(nn.Module):
    """The verifier works out the dialogue act for itself, so the choice of act model changes no verdict."""

    def __init__(self, config: DetectorConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.words = nn.Parameter(torch.zeros(config.vocabulary_size, width), requires_grad=False)
        self.gate = Gate(config)
        self.positions = nn.Parameter(torch.zeros(MAX_PIECES, width))
        self.sides = nn.Parameter(torch.zeros(2, width))  # the context, and the text in question
        self.norm = nn.LayerNorm(width, eps=1e-12)
        self.layers = nn.ModuleList(_Layer(config) for _ in range(config.layers))
        self.act_head = nn.Linear(width, len(DAMSL))
        self.label_head = nn.Linear(2 * width + len(DAMSL), len(LABELS))
        self.kind_head = nn.Linear(width, 1 + len(SECRET_KINDS))
        self._gate_table: Tensor | None = None

    def screen(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """The gate's logit for each sequence."""
        flat = _Flat(sequences)
        if self.training:
            self._gate_table = None
            vectors = self.gate.vectors(take(self.words, flat.pieces))
        else:
            if self._gate_table is None:
                self._gate_table = self.gate.vectors(self.words).detach()
            vectors = take(self._gate_table, flat.pieces)
        return self.gate.forward(vectors, torch.from_numpy(flat.owners), len(sequences))

    def verify(self, sequences: Sequence[Sequence[int]], context_lengths: Sequence[int]) -> Logits:
        flat = _Flat(sequences)
        is_text = flat.positions >= np.asarray(context_lengths)[flat.owners]
        states = take(self.words, flat.pieces) + take(self.positions, flat.positions)
        states = self.norm(states + take(self.sides, is_text.astype(np.int64)))
        for layer in self.layers:
            states = layer(states, flat.lengths.tolist())

        texts = take(states, np.flatnonzero(is_text)).split_with_sizes((flat.lengths - context_lengths).tolist())
        mean, peak = torch.stack([text.mean(0) for text in texts]), torch.stack([text.amax(0) for text in texts])
        acts = self.act_head(mean)
        return Logits(self.label_head(torch.cat([mean, peak, acts.softmax(1)], 1)), acts, self.kind_head(states))

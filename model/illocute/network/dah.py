"""The dual-attention hierarchical network."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from illocute.network.config import BiGRUConfig, NetworkConfig
from illocute.network.crf import CRF
from illocute.network.encoders import BiGRUEncoder, Encoder, TransformerEncoder
from illocute.network.gru import GRUPair
from illocute.network.packing import Packing, take

_TURN_SIZE = 8


class Turn(IntEnum):
    """Who speaks, compared with the utterance before."""

    UNKNOWN = 0
    SAME = 1
    CHANGED = 2

    @classmethod
    def between(cls, previous: object, speaker: object) -> "Turn":
        if not (previous and speaker):
            return cls.UNKNOWN
        return cls.SAME if previous == speaker else cls.CHANGED


class Scores(NamedTuple):
    """Rows are utterances, conversation after conversation."""

    acts: Tensor  # [rows, 1 + lookahead, acts]: entry k is what this utterance says of the one k places back
    topics: Tensor  # [rows, topics]
    memory: Tensor  # [conversations, 2, state_size]: the act and topic GRU states after the last utterance

    @property
    def live(self) -> Tensor:
        """[rows, acts]: emission scores that depend on no later utterance."""
        return self.acts[:, 0]

    def with_hindsight(self, packing: Packing) -> Tensor:
        """[rows, acts]: emission scores that also hear from the next few utterances."""
        total = self.live
        for distance in range(1, self.acts.shape[1]):
            rows = packing.rows_followed_by(distance)
            later = take(self.acts[:, distance], rows + distance)
            total = total.index_add(0, torch.as_tensor(rows, device=total.device), later)
        return total


class DualAttention(nn.Module):
    """Equations 3 to 5: an act and a topic summary of an utterance, both guided by both previous states."""

    def __init__(self, width: int, state_size: int, size: int) -> None:
        super().__init__()
        self.keys = nn.Linear(width, 2 * size)
        self.query = nn.Linear(2 * state_size, 2 * size, bias=False)
        self.relevance = nn.Parameter(torch.randn(2, size) * size**-0.5)

    def forward(self, words: Tensor, keys: Tensor, owners: Tensor, state: Tensor) -> Tensor:
        """Summarise N utterances, given the utterance that owns each word and [2, N, state_size]: [2, N, width]."""
        count = state.shape[1]
        query = self.query(state.transpose(0, 1).flatten(1))
        energy = (keys + query.index_select(0, owners)).tanh_().view(len(words), 2, -1)
        # A softmax within each utterance. Clamping keeps exp finite without a pass to find each maximum.
        weights = (energy * self.relevance).sum(2, keepdim=True).clamp(-30, 30).exp()  # [words, 2, 1]
        totals = weights.new_zeros(count, 2, 1).index_add_(0, owners, weights)
        summed = words.new_zeros(count, 2, words.shape[1]).index_add_(0, owners, weights * words[:, None])
        return torch.div(summed, totals).transpose(0, 1)


class DAHCRF(nn.Module):
    """Scores utterances in context. Only forward conversation GRUs are used, so a conversation can be resumed."""

    def __init__(self, config: NetworkConfig, vocabulary_size: int, acts: int, topics: int) -> None:
        super().__init__()
        self.config = config
        self.encoder: Encoder = (
            BiGRUEncoder(config.encoder, vocabulary_size, config.dropout)
            if isinstance(config.encoder, BiGRUConfig)
            else TransformerEncoder(config.encoder)
        )
        width = self.encoder.width
        self.attention = DualAttention(width, config.state_size, config.attention_size)
        self.turns = nn.Embedding(len(Turn), _TURN_SIZE)
        self.taggers = GRUPair(width + _TURN_SIZE, config.state_size)
        self.dropout = nn.Dropout(config.dropout)
        self.act_head = nn.Linear(config.state_size + width, (1 + config.lookahead) * acts)
        self.topic_head = nn.Linear(config.state_size + width, topics)
        self.act_crf, self.topic_crf = CRF(acts), CRF(topics)

    def forward(
        self, utterances: Sequence[Sequence[int]], turns: Sequence[int], packing: Packing, memory: Tensor | None = None
    ) -> Scores:
        """Score the next utterances of several conversations.

        Args:
            utterances: word-piece ids, conversation after conversation.
            turns: a `Turn` for each utterance.
            packing: how many utterances each conversation has.
            memory: `Scores.memory` of the utterances before, or none to start every conversation afresh.
        """
        packed = [utterances[row] for row in packing.rows.tolist()]
        lengths = np.fromiter(map(len, packed), np.int64)
        words = self.encoder(np.fromiter(chain.from_iterable(packed), np.int64), lengths)
        owners = torch.as_tensor(packing.lane.repeat(lengths), device=words.device)
        words_per_step = np.add.reduceat(lengths, np.flatnonzero(packing.lane == 0)).tolist()
        turn_vectors = take(self.turns.weight, np.asarray(turns, np.int64)[packing.rows]).expand(2, -1, -1)

        if memory is None:
            memory = words.new_zeros(len(packing.lengths), 2, self.config.state_size)
        state = take(memory, packing.longest_first).transpose(0, 1)
        states, summaries = [], []
        for step_words, step_keys, step_owners, step_turns in zip(
            words.split_with_sizes(words_per_step),
            self.attention.keys(words).split_with_sizes(words_per_step),
            owners.split_with_sizes(words_per_step),
            turn_vectors.split_with_sizes(packing.sizes, 1),
            strict=True,
        ):
            state = state[:, : step_turns.shape[1]]
            summary = self.dropout(self.attention(step_words, step_keys, step_owners, state))
            state = self.taggers.step(self.taggers.project(torch.cat([summary, step_turns], 2)), state)  # equation 9
            states.append(state)
            summaries.append(summary)

        features = packing.unpack(torch.cat([torch.cat(states, 1), torch.cat(summaries, 1)], 2).transpose(0, 1))
        return Scores(
            acts=self.act_head(features[:, 0]).view(len(features), 1 + self.config.lookahead, -1),
            topics=self.topic_head(features[:, 1]),
            memory=take(features, packing.last_rows)[:, :, : self.config.state_size],
        )

    @torch.no_grad()
    def sharpen(self, factor: float) -> None:
        """Scale every act score, which changes how sure the marginals are and leaves the Viterbi path alone."""
        for parameter in chain(self.act_head.parameters(), self.act_crf.parameters()):
            parameter.mul_(factor)

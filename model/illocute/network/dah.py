"""The dual-attention hierarchical network."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from illocute.network.config import BiGRUConfig, NetworkConfig
from illocute.network.crf import CRF
from illocute.network.encoders import BiGRUEncoder, Encoder, Pieces, TransformerEncoder
from illocute.network.gru import GRUPair, tanh
from illocute.network.packing import Packing, inverse, take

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
    memory: Tensor  # [conversations, memory_size]: what the network remembers after the last utterance
    attention: list[Tensor]  # for each packed step, [its pieces, 2]: the act and the topic weights
    backward: Tensor | None  # [rows, acts]: what the backward GRU adds, if there is one

    @property
    def live(self) -> Tensor:
        """[rows, acts]: emission scores that depend on no later utterance."""
        return self.acts[:, 0]

    def with_hindsight(self, packing: Packing) -> Tensor:
        """[rows, acts]: emission scores that also hear from later utterances."""
        total = self.live if self.backward is None else self.live + self.backward
        for distance in range(1, self.acts.shape[1]):
            rows = packing.rows_followed_by(distance)
            later = take(self.acts[:, distance], rows + distance)
            total = total.index_add(0, torch.as_tensor(rows, device=total.device), later)
        return total


class DualAttention(nn.Module):
    """Equations 4 and 5: an act and a topic weight for each piece, both guided by both previous states."""

    def __init__(self, width: int, config: NetworkConfig) -> None:
        super().__init__()
        size, self._is_dual = config.attention_size, config.dual_attention
        self.keys = nn.Linear(width, 2 * size)
        self.query = nn.Linear(2 * config.state_size, 2 * size, bias=False)
        self.relevance = nn.Parameter(torch.randn(2, size) * size**-0.5)

    def forward(self, keys: Tensor, owners: Tensor, state: Tensor) -> Tensor:
        """Given the utterance that owns each piece, and the [2, N, state_size] states before the N: [pieces, 2]."""
        if self._is_dual:
            query = self.query(state.transpose(0, 1).flatten(1))
        else:
            own_blocks = self.query.weight.view(2, -1, 2, state.shape[2]).diagonal(0, 0, 2)
            query = torch.einsum("tns,ast->nta", state, own_blocks).flatten(1)
        energy = tanh(keys + query.index_select(0, owners)).view(len(keys), 2, -1)
        # A softmax within each utterance. Clamping keeps exp finite without a pass to find each maximum.
        weights = (energy * self.relevance).sum(2).clamp(-30, 30).exp()
        return weights / weights.new_zeros(len(query), 2).index_add_(0, owners, weights).index_select(0, owners)


class BackwardTaggers(nn.Module):
    """Equation 8's other half: GRUs that read the summaries from the end of the conversation."""

    def __init__(self, input_size: int, size: int, acts: int, topics: int) -> None:
        super().__init__()
        self.grus = GRUPair(input_size, size)
        self.act_head, self.topic_head = nn.Linear(size, acts, bias=False), nn.Linear(size, topics, bias=False)

    def forward(self, inputs: Tensor, packing: Packing) -> tuple[Tensor, Tensor]:
        """[rows, 2, input_size] -> what to add to the act scores, and to the topic scores."""
        projected = self.grus.project(take(inputs, packing.mirrored_rows).transpose(0, 1))
        states = take(self.grus.run(projected, packing.sizes).transpose(0, 1), inverse(packing.mirrored_rows))
        return self.act_head(states[:, 0]), self.topic_head(states[:, 1])


class DAHCRF(nn.Module):
    """Scores utterances in context. Live scores use only forward GRUs, so a conversation can be resumed."""

    def __init__(self, config: NetworkConfig, vocabulary_size: int, acts: int, topics: int) -> None:
        super().__init__()
        self.config = config
        self.encoder: Encoder = (
            BiGRUEncoder(config.encoder, vocabulary_size, config.dropout)
            if isinstance(config.encoder, BiGRUConfig)
            else TransformerEncoder(config.encoder)
        )
        width, size = self.encoder.width, config.state_size
        # Both GRU states, then the last pieces said, each plus one so that zero is "none".
        self.memory_size = 2 * size + self.encoder.context
        self.attention = DualAttention(width, config)
        self.turns = nn.Embedding(len(Turn), _TURN_SIZE)
        self.taggers = GRUPair(width + _TURN_SIZE, size)
        self.backward = BackwardTaggers(width + _TURN_SIZE, size, acts, topics) if config.backward else None
        self.dropout = nn.Dropout(config.dropout)
        self.act_head = nn.Linear(size + width, (1 + config.lookahead) * acts)
        self.topic_head = nn.Linear(size + width, topics)
        self.act_crf, self.topic_crf = CRF(acts, config.crf), CRF(topics, config.crf)

    def forward(
        self, utterances: Sequence[Pieces], turns: Sequence[int], packing: Packing, memory: Tensor | None = None
    ) -> Scores:
        """Score the next utterances of several conversations.

        Args:
            utterances: word-piece ids, conversation after conversation.
            turns: a `Turn` for each utterance.
            packing: how many utterances each conversation has.
            memory: `Scores.memory` of the utterances before, or none to start every conversation afresh.
        """
        size, rows = self.config.state_size, packing.rows.tolist()
        if memory is None:
            memory = self.turns.weight.new_zeros(len(packing.lengths), self.memory_size)
        before, last_said = self._context(utterances, packing, memory[:, 2 * size :])
        packed = [utterances[row] for row in rows]
        words = self.encoder(packed, [before[row] for row in rows] if before else ())

        lengths = np.fromiter(map(len, packed), np.int64)
        owners = torch.as_tensor(packing.lane.repeat(lengths), device=words.device)
        words_per_step = np.add.reduceat(lengths, np.flatnonzero(packing.lane == 0)).tolist()
        turn_vectors = take(self.turns.weight, np.asarray(turns, np.int64)[packing.rows] * self.config.speakers)
        state = take(memory[:, : 2 * size], packing.longest_first).view(-1, 2, size).transpose(0, 1)
        states, inputs, attention = [], [], []
        for step_words, step_keys, step_owners, step_turns in zip(
            words.split_with_sizes(words_per_step),
            self.attention.keys(words).split_with_sizes(words_per_step),
            owners.split_with_sizes(words_per_step),
            turn_vectors.expand(2, -1, -1).split_with_sizes(packing.sizes, 1),
            strict=True,
        ):
            state = state[:, : step_turns.shape[1]]
            attention.append(self.attention(step_keys, step_owners, state))
            summaries = words.new_zeros(state.shape[1], 2, words.shape[1])
            summaries.index_add_(0, step_owners, attention[-1][:, :, None] * step_words[:, None])  # equation 3
            inputs.append(torch.cat([self.dropout(summaries).transpose(0, 1), step_turns], 2))
            state = self.taggers.step(self.taggers.project(inputs[-1]), state)  # equation 9
            states.append(state)

        features = packing.unpack(torch.cat([torch.cat(states, 1), torch.cat(inputs, 1)], 2).transpose(0, 1))
        acts = self.act_head(features[:, 0, :-_TURN_SIZE]).view(len(features), 1 + self.config.lookahead, -1)
        topics, backward = self.topic_head(features[:, 1, :-_TURN_SIZE]), None
        if self.backward:
            backward, more_topics = self.backward(features[:, :, size:], packing)
            topics = topics + more_topics
        memory = torch.cat([take(features, packing.last_rows)[:, :, :size].flatten(1), last_said], 1)
        return Scores(acts, topics, memory, attention, backward)

    def _context(self, utterances: Sequence[Pieces], packing: Packing, held: Tensor) -> tuple[list[Pieces], Tensor]:
        """The pieces said before each utterance, and those to remember of each conversation."""
        if not (count := self.encoder.context):
            return [], held
        ends = [pieces[1:][-count:] for pieces in utterances]
        before = [ends[-1], *ends[:-1]]
        for first, stored in zip(packing.first_rows.tolist(), held.long().tolist(), strict=True):
            before[first] = [piece - 1 for piece in stored if piece]
        last_said = [[*ends[row], *[-1] * (count - len(ends[row]))] for row in packing.last_rows.tolist()]
        return before, held.new_tensor(last_said) + 1

    @torch.no_grad()
    def sharpen(self, factor: float) -> None:
        """Scale every act score, which changes how sure the marginals are and leaves the Viterbi path alone."""
        for name, parameter in self.named_parameters():
            if "act_head." in name or "act_crf." in name:
                parameter.mul_(factor)

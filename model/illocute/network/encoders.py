"""The shared utterance encoder: word pieces in, one vector per piece out."""

from collections.abc import Iterator, Sequence
from itertools import chain, count, zip_longest
from types import ModuleType

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from illocute.arrays import Ints
from illocute.errors import MissingExtraError
from illocute.network.config import BiGRUConfig, TransformerConfig
from illocute.network.gru import GRUPair
from illocute.network.packing import Packing, inverse, take
from illocute.network.precision import has_fast_bfloat16
from illocute.network.tables import PieceTable

Pieces = Sequence[int]


class Encoder(nn.Module):
    width: int
    context = 0  # how many pieces of the utterance before it reads

    def forward(self, utterances: Sequence[Pieces], before: Sequence[Pieces]) -> Tensor:
        """[pieces of all the utterances, width]. With a `context`, `before` has the pieces said before each."""
        raise NotImplementedError


class BiGRUEncoder(Encoder):
    """Equations 1 and 2: word and character embeddings under a bidirectional GRU."""

    SPELLING_BYTES = 12
    spellings: Tensor

    def __init__(self, config: BiGRUConfig, vocabulary_size: int, dropout: float) -> None:
        super().__init__()
        self.width = 2 * config.size
        self.words = nn.Embedding.from_pretrained(torch.zeros(vocabulary_size, config.word_size), freeze=False)  # type: ignore[no-untyped-call]
        self.register_buffer("spellings", torch.zeros(vocabulary_size, self.SPELLING_BYTES, dtype=torch.uint8))
        self.chars = nn.Embedding(256, 16)
        self.trigrams = nn.Linear(3 * 16, config.char_size)
        self.dropout = nn.Dropout(dropout)
        self.gru = GRUPair(config.word_size + config.char_size, config.size)
        self._gates = PieceTable(vocabulary_size)

    @torch.no_grad()
    def start_from(self, pieces: Sequence[str], vectors: Tensor) -> None:
        """Set how each piece is spelled, and its first vector."""
        spelled = np.array([f"^{piece}$".encode() for piece in pieces], dtype=f"S{self.SPELLING_BYTES}")
        self.spellings.copy_(torch.from_numpy(spelled.view(np.uint8).reshape(len(pieces), -1)))
        self.words.weight.copy_(vectors)

    def forward(self, utterances: Sequence[Pieces], before: Sequence[Pieces]) -> Tensor:
        pieces, lengths = _flatten(utterances)
        gates, slots = self._gates.look_up(pieces, self._project)

        packing = Packing(lengths)
        both_ways = np.concatenate([2 * slots[packing.rows], 2 * slots[packing.mirrored_rows] + 1])
        projected = take(gates.view(2 * len(gates), -1), both_ways).view(2, len(pieces), -1)
        states = self.gru.run(projected, packing.sizes)

        side_by_side = np.stack([inverse(packing.rows), inverse(packing.mirrored_rows) + len(pieces)], axis=1)
        return take(states.flatten(0, 1), side_by_side.ravel()).view(len(pieces), self.width)

    def _project(self, pieces: Ints) -> Tensor:
        """[pieces, 2 * 3 * size]: each one's share of the forward gates, then of the backward ones."""
        return self.gru.project(self._embed(pieces).expand(2, -1, -1)).transpose(0, 1).flatten(1).contiguous()

    def _embed(self, pieces: Ints) -> Tensor:
        chars = self.chars(take(self.spellings, pieces).long())  # [pieces, bytes, 16]
        spelling = self.trigrams(chars.unfold(1, 3, 1).flatten(2)).amax(1)  # the character CNN of Ma and Hovy (2016)
        embedded: Tensor = self.dropout(torch.cat([take(self.words.weight, pieces), spelling], 1))
        return embedded


class TransformerEncoder(Encoder):
    """Any Hugging Face encoder."""

    GROUP_PIECES = 512  # in the utterances that are padded together

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        library = import_transformers()
        self.transformer = library.AutoModel.from_config(library.AutoConfig.for_model(**config.architecture))
        self.width, self.context = self.transformer.config.hidden_size, config.context
        # The table's dense gradient would take a sixth of a training step on a CPU.
        self.transformer.get_input_embeddings().requires_grad_(False)

    def forward(self, utterances: Sequence[Pieces], before: Sequence[Pieces]) -> Tensor:
        # The earlier words come last, so that an utterance's own positions do not depend on them.
        texts = [(*own, *earlier) for own, earlier in zip_longest(utterances, before, fillvalue=())]
        distinct = sorted(set(texts), key=lambda text: (len(text), text))  # "uh-huh" is encoded once
        encoded, starts, rows, device = [], dict[Pieces, int](), 0, self.transformer.device
        # Not when tagging: in 16 bits, padding would let the rest of a batch move an utterance's scores.
        is_rough = has_fast_bfloat16(device) and not torch.is_inference_mode_enabled()
        # On short texts, the fused attention kernels take longer than all the rest.
        with torch.autocast(device.type, torch.bfloat16, is_rough), sdpa_kernel(SDPBackend.MATH):
            for group in self._groups(distinct):
                pieces, lengths = _flatten(group)
                mask = torch.as_tensor(np.arange(lengths[-1]) < lengths[:, None], device=device)
                ids = torch.zeros_like(mask, dtype=torch.int64)
                ids[mask] = torch.as_tensor(pieces, device=device)
                encoded.append(self.transformer(input_ids=ids, attention_mask=mask).last_hidden_state.flatten(0, 1))
                starts.update(zip(group, count(rows, len(group[-1]))))
                rows += mask.numel()
        own_rows = (range(starts[text], starts[text] + len(own)) for text, own in zip(texts, utterances, strict=True))
        return take(torch.cat(encoded), np.fromiter(chain.from_iterable(own_rows), np.int64)).float()

    def _groups(self, shortest_first: Sequence[Pieces]) -> Iterator[Sequence[Pieces]]:
        first = 0
        for last, text in enumerate(shortest_first):
            if (last + 1 - first) * len(text) > self.GROUP_PIECES and last > first:
                yield shortest_first[first:last]
                first = last
        yield shortest_first[first:]


def _flatten(utterances: Sequence[Pieces]) -> tuple[Ints, Ints]:
    """All the pieces, and how many each utterance has."""
    return np.fromiter(chain.from_iterable(utterances), np.int64), np.fromiter(map(len, utterances), np.int64)


def import_transformers() -> ModuleType:
    try:
        import transformers  # optional, and takes seconds to import
    except ImportError as error:
        raise MissingExtraError("A pretrained encoder", "pretrained") from error
    return transformers

"""The learned detector and its folder. It reports what a text does, and knows nothing of policy or state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
import torch
from safetensors.torch import load_file, save
from tokenizers import Tokenizer
from torch import Tensor

from illocute import bundled
from illocute.security.labels import LABELS, SECRET_KINDS, Intent, Signal
from illocute.security.network import MAX_PIECES, DetectorConfig, DetectorNetwork
from illocute.security.spans import Span

FORMAT = 1

# A piece is masked well before it is more likely than not to be a secret.
MASK_PROBABILITY = 0.2
# From here on, something is masked even if no piece gets that far.
DISCLOSURE_PROBABILITY = 0.4
_CONTEXT_PIECES = 48  # of each line
_GATE_SLICE, _VERIFIER_SLICE = 1024, 8  # texts in one pass, which bounds memory


class Query(NamedTuple):
    text: str
    context: Sequence[tuple[bool, str]] = ()  # earlier lines, and whether the same speaker said each


class Verdict(NamedTuple):
    scores: dict[Intent | Signal, float]
    secrets: list[Span]


class Encoded(NamedTuple):
    pieces: list[int]
    context_length: int
    offsets: list[tuple[int, int]]  # in the text, of each piece after the context but the end mark


class _Description(msgspec.Struct):
    format: int
    network: DetectorConfig
    gate_threshold: float


@dataclass(eq=False)
class Detector:
    tokenizer: Tokenizer
    network: DetectorNetwork
    gate_threshold: float = 0.0  # a logit

    def __post_init__(self) -> None:
        self.tokenizer.encode_special_tokens = True

    @torch.inference_mode()
    def screen(self, texts: Sequence[str]) -> list[bool]:
        """Whether each text deserves the verifier's time."""
        slices = (texts[start : start + _GATE_SLICE] for start in range(0, len(texts), _GATE_SLICE))
        logits = (logit for part in slices for logit in self.network.screen(self.gate_pieces(part)).tolist())
        return [logit > self.gate_threshold for logit in logits]

    @torch.inference_mode()
    def verify(self, queries: Sequence[Query]) -> list[Verdict]:
        verdicts = []
        for start in range(0, len(queries), _VERIFIER_SLICE):
            encoded = [self.encode(query) for query in queries[start : start + _VERIFIER_SLICE]]
            logits = self.network.verify([one.pieces for one in encoded], [one.context_length for one in encoded])
            kinds = logits.kinds.softmax(1).split_with_sizes([len(one.pieces) for one in encoded])
            for one, scores, pieces in zip(encoded, logits.labels.sigmoid().tolist(), kinds, strict=True):
                by_label = dict(zip(LABELS, scores, strict=True))
                is_disclosure = by_label[Intent.SECRET_DISCLOSURE] >= DISCLOSURE_PROBABILITY
                spans = _secrets(pieces[one.context_length : -1], one.offsets, is_disclosure)
                verdicts.append(Verdict(by_label, list(spans)))
        return verdicts

    def gate_pieces(self, texts: Sequence[str]) -> list[list[int]]:
        """Each has a start mark and two end marks, so even a text of no pieces fills the gate's window."""
        return [[*encoding.ids, self._marks["[SEP]"]] for encoding in self.tokenizer.encode_batch_fast(texts)]

    def encode(self, query: Query) -> Encoded:
        marks, pieces = self._marks, [self._marks["[CLS]"]]
        for is_same_speaker, line in query.context:
            ids = self.tokenizer.encode(line, add_special_tokens=False).ids
            pieces += [marks["+" if is_same_speaker else ">"], *ids[-_CONTEXT_PIECES:]]
        pieces.append(marks["[SEP]"])
        text, room = self.tokenizer.encode(query.text, add_special_tokens=False), MAX_PIECES - len(pieces) - 1
        return Encoded([*pieces, *text.ids[:room], marks["[SEP]"]], len(pieces), text.offsets[:room])

    @cached_property
    def _marks(self) -> dict[str, int]:
        return {mark: self.tokenizer.token_to_id(mark) or 0 for mark in ("[CLS]", "[SEP]", "+", ">")}

    @classmethod
    def load(cls, folder: Path) -> Self:
        description = msgspec.json.decode((folder / "detector.json").read_bytes(), type=_Description)
        stored = load_file(folder / "weights.safetensors")
        scales = {name.removesuffix(".scale"): stored.pop(name) for name in list(stored) if name.endswith(".scale")}
        network = DetectorNetwork(description.network).eval().requires_grad_(False)
        network.load_state_dict(stored)
        for name, scale in scales.items():
            network.get_parameter(name).mul_(scale)
        return cls(Tokenizer.from_file(str(folder / "tokenizer.json")), network, description.gate_threshold)

    def save(self, folder: Path) -> None:
        """Write the folder. Large matrices are stored in 8 bits, with a scale for each row."""
        weights = dict(self.network.state_dict())
        for name, matrix in list(weights.items()):
            if matrix.numel() > 100_000:
                scale = weights[f"{name}.scale"] = matrix.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
                weights[name] = (matrix / scale).round().to(torch.int8)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "weights.safetensors").write_bytes(save(weights))
        self.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
        description = _Description(FORMAT, self.network.config, self.gate_threshold)
        (folder / "detector.json").write_bytes(msgspec.json.format(msgspec.json.encode(description)) + b"\n")


@cache
def bundled_detector() -> Detector:
    return Detector.load(bundled.INTENTS)


def _secrets(kinds: Tensor, offsets: Sequence[tuple[int, int]], is_disclosure: bool) -> Iterator[Span]:
    """Each run of likely pieces, with the kind that the run as a whole favours."""
    chances = (1 - kinds[:, 0]).tolist()
    enough = min(MASK_PROBABILITY, max(chances, default=0) / 2) if is_disclosure else MASK_PROBABILITY
    likely = [chance >= enough for chance in chances]
    for is_secret, group in groupby(range(len(likely)), likely.__getitem__):
        if is_secret:
            run = list(group)
            kind = SECRET_KINDS[int(kinds[run, 1:].sum(0).argmax())]
            yield Span(offsets[run[0]][0], offsets[run[-1]][1], kind)

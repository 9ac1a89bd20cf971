"""The learned detector and its folder. It reports what a text does, and knows nothing of policy or state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress, groupby
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import msgspec
import torch
from safetensors.torch import load, save
from tokenizers import Tokenizer
from torch import Tensor

from illocute import bundled
from illocute.security.labels import LABELS, SECRET_KINDS, Intent, Signal
from illocute.security.network import MAX_PIECES, DetectorConfig, DetectorNetwork, Glance
from illocute.security.spans import Span
from illocute.text.words import WordCache

FORMAT = 1

# A piece is masked well before it is more likely than not to be a secret.
MASK_PROBABILITY = 0.2
# From here on, something is masked even if no piece gets that far.
DISCLOSURE_PROBABILITY = 0.4
# The verifier stops early if its first layers give no label this much.
NEGLIGIBLE = 0.02
_CONTEXT_PIECES = 48  # of each line
_SKIM_SLICE = 256  # texts in one pass, which bounds memory

_NO_SCORES = dict.fromkeys(LABELS, 0.0)

_Item = TypeVar("_Item")


class Query(NamedTuple):
    text: str
    context: Sequence[tuple[bool, str]] = ()  # earlier lines, and whether the same speaker said each


class Verdict(NamedTuple):
    scores: dict[Intent | Signal, float]
    secrets: list[Span]


class Encoded(NamedTuple):
    text: str
    pieces: list[int]
    context_length: int


class _Description(msgspec.Struct):
    format: int
    network: DetectorConfig
    gate_threshold: float
    triage_threshold: float


@dataclass(eq=False)
class Detector:
    tokenizer: Tokenizer
    network: DetectorNetwork
    gate_threshold: float = 0.0  # a logit
    triage_threshold: float = 0.0

    def __post_init__(self) -> None:
        self.tokenizer.encode_special_tokens = True
        self._words = WordCache(self.tokenizer)

    @torch.inference_mode()
    def screen(self, texts: Sequence[str]) -> list[bool]:
        """Whether each text deserves a second look."""
        parts = _slices(texts)
        logits = (logit for part in parts for logit in self.network.screen(self.gate_pieces(part)).tolist())
        return [logit > self.gate_threshold for logit in logits]

    @torch.inference_mode()
    def verify(self, queries: Sequence[Query]) -> list[Verdict]:
        verdicts: list[Verdict] = []
        for encoded in map(self.encode, _slices(queries)):
            doubts = (self.suspicion(encoded) > self.triage_threshold).tolist()
            verdicts += _among_harmless(self.judge(list(compress(encoded, doubts))), doubts)
        return verdicts

    def suspicion(self, queries: Sequence[Encoded]) -> Tensor:
        """Triage's logit for each query's likeliest label."""
        return self.network.triage(*network_inputs(queries)).amax(1)

    def judge(self, queries: Sequence[Encoded]) -> Iterator[Verdict]:
        """Run the verifier."""
        for group in _groups(queries):
            glance = self.network.glance(*network_inputs(group))
            doubts = (glance.labels.amax(1).sigmoid() >= NEGLIGIBLE).tolist()
            yield from _among_harmless(self._verdicts(list(compress(group, doubts)), glance.only(doubts)), doubts)

    def _verdicts(self, queries: Sequence[Encoded], glance: Glance) -> Iterator[Verdict]:
        logits = self.network.verify(glance)
        kinds = logits.kinds.softmax(1).split_with_sizes([len(one.pieces) - one.context_length for one in queries])
        for query, chances, pieces in zip(queries, logits.labels.sigmoid().tolist(), kinds, strict=True):
            scores = dict(zip(LABELS, chances, strict=True))
            is_disclosure = scores[Intent.SECRET_DISCLOSURE] >= DISCLOSURE_PROBABILITY
            yield Verdict(scores, list(_secrets(pieces[:-1], self.offsets(query), is_disclosure)))

    def gate_pieces(self, texts: Sequence[str]) -> list[list[int]]:
        start, end = self._marks["[CLS]"], self._marks["[SEP]"]
        return [[start, *pieces, end] for pieces in self._words.encode(texts)]

    def encode(self, queries: Sequence[Query]) -> list[Encoded]:
        lines = iter(self._words.encode([line for query in queries for _, line in query.context]))
        marks, encoded = self._marks, []
        for query, text in zip(queries, self._words.encode([query.text for query in queries]), strict=True):
            pieces = [marks["[CLS]"]]
            for is_same_speaker, _ in query.context:
                pieces += [marks["+" if is_same_speaker else ">"], *next(lines)[-_CONTEXT_PIECES:]]
            pieces.append(marks["[SEP]"])
            room = MAX_PIECES - len(pieces) - 1
            encoded.append(Encoded(query.text, [*pieces, *text[:room], marks["[SEP]"]], len(pieces)))
        return encoded

    def offsets(self, query: Encoded) -> list[tuple[int, int]]:
        """Where in the text each piece is, from after the context until before the end mark."""
        found: list[tuple[int, int]] = self.tokenizer.encode(query.text, add_special_tokens=False).offsets
        return found[: len(query.pieces) - query.context_length - 1]

    @cached_property
    def _marks(self) -> dict[str, int]:
        return {mark: self.tokenizer.token_to_id(mark) or 0 for mark in ("[CLS]", "[SEP]", "+", ">")}

    @classmethod
    def load(cls, folder: Path) -> Self:
        description = msgspec.json.decode((folder / "detector.json").read_bytes(), type=_Description)
        stored = load((folder / "weights.safetensors").read_bytes())  # a mapped file would stay in memory
        for name in [name for name in stored if f"{name}.scale" in stored]:
            stored[name] = stored[name].half().mul_(stored.pop(f"{name}.scale"))
        with torch.device("meta"):  # or random weights would take time, and memory that is never given back
            network = DetectorNetwork(description.network)
        network.load_state_dict(stored, assign=True)
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        return cls(tokenizer, network.freeze(), description.gate_threshold, description.triage_threshold)

    def save(self, folder: Path) -> None:
        """Write the folder. Large matrices are stored in 8 bits, with a scale for each row."""
        weights = {name: tensor.float() for name, tensor in self.network.state_dict().items()}
        for name, matrix in list(weights.items()):
            if matrix.numel() > 100_000:
                scale = weights[f"{name}.scale"] = matrix.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
                weights[name] = (matrix / scale).round().to(torch.int8)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "weights.safetensors").write_bytes(save(weights))
        self.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
        description = _Description(FORMAT, self.network.config, self.gate_threshold, self.triage_threshold)
        (folder / "detector.json").write_bytes(msgspec.json.format(msgspec.json.encode(description)) + b"\n")


@cache
def bundled_detector() -> Detector:
    return Detector.load(bundled.INTENTS)


def network_inputs(queries: Sequence[Encoded]) -> tuple[list[list[int]], list[int]]:
    return [query.pieces for query in queries], [query.context_length for query in queries]


def _among_harmless(verdicts: Iterator[Verdict], doubts: Sequence[bool]) -> list[Verdict]:
    """`verdicts` are those of the doubtful queries. With none, it is never started."""
    return [next(verdicts) if is_doubtful else Verdict(_NO_SCORES.copy(), []) for is_doubtful in doubts]


def _slices(items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    return (items[start : start + _SKIM_SLICE] for start in range(0, len(items), _SKIM_SLICE))


def _groups(queries: Sequence[Encoded]) -> Iterator[list[Encoded]]:
    """None has more pieces than one query can, which bounds both memory and the shapes that kernels are made for."""
    group, pieces = list[Encoded](), 0
    for query in queries:
        if (pieces := pieces + len(query.pieces)) > MAX_PIECES:
            yield group
            group, pieces = [], len(query.pieces)
        group.append(query)
    if group:
        yield group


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

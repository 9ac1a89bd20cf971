"""A trained model and its folder: safetensors and JSON, so that loading one never runs its author's code."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from illocute import bundled
from illocute.errors import ModelError, NewerFormatError
from illocute.network.config import NetworkConfig
from illocute.network.dah import DAHCRF
from illocute.security.detector import Detector, bundled_detector
from illocute.text.pieces import Vocabulary
from illocute.topics import lda
from illocute.topics.lda import TopicModel

FORMAT = 1


class _Versioned(msgspec.Struct):
    format: int


class _Description(_Versioned):
    name: str
    acts: dict[str, str | None]
    network: NetworkConfig


@dataclass(frozen=True, eq=False)
class Model:
    """All that tagging needs. It holds no conversation's state, so one serves any number of them."""

    name: str
    damsl: dict[str, str | None]  # by act, in the order of the network's outputs
    vocabulary: Vocabulary
    network: DAHCRF
    topics: TopicModel

    @cached_property
    def acts(self) -> list[str]:
        return list(self.damsl)

    @cached_property
    def detector(self) -> Detector:
        """The same for every model, so that no choice of model weakens redaction."""
        return bundled_detector()

    @cached_property
    def id(self) -> str:
        """The name and a digest of the weights, which decide whether a stored GRU state still means anything."""
        digest = hashlib.sha256(msgspec.json.encode(self.acts))
        for weights in self.network.state_dict().values():
            digest.update(weights.cpu().contiguous().numpy())
        return f"{self.name}@{digest.hexdigest()[:10]}"

    @classmethod
    def load(cls, folder: str | Path | None = None) -> Self:
        """Read a model folder, or the bundled `chat` model.

        Raises:
            ModelError: the folder is not a whole model.
            NewerFormatError: a later release wrote it.
        """
        folder = bundled.CHAT if folder is None else Path(folder)
        try:
            described = (folder / "model.json").read_bytes()
            if (found := msgspec.json.decode(described, type=_Versioned).format) > FORMAT:
                raise NewerFormatError(f"the model in {folder}", found, FORMAT)
            description = msgspec.json.decode(described, type=_Description)
            vocabulary = Vocabulary.from_json((folder / "tokenizer.json").read_text(encoding="utf-8"))
            topics = TopicModel.of_model(folder)
            weights = load_file(folder / "weights.safetensors")
            topic_labels = len(weights["topic_crf.start"])  # not LDA's, if it learned from people's
            network = DAHCRF(description.network, len(vocabulary), len(description.acts), topic_labels)
            network.load_state_dict(weights)
        except (OSError, KeyError, ValueError, RuntimeError, SafetensorError, msgspec.DecodeError) as error:
            raise ModelError(f"{folder} is not a usable model folder: {error}") from error
        return cls(description.name, description.acts, vocabulary, network.eval().requires_grad_(False), topics)

    def save(self, folder: Path, card: str) -> None:
        """Write the folder, with the weights in half precision and `card` as its README."""
        folder.mkdir(parents=True, exist_ok=True)
        weights = {
            name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
            for name, tensor in self.network.state_dict().items()
        }
        (folder / "weights.safetensors").write_bytes(save(weights))
        (folder / "tokenizer.json").write_text(self.vocabulary.to_json(), encoding="utf-8")
        (folder / lda.FILE_NAME).write_bytes(self.topics.to_bytes())
        (folder / "README.md").write_text(card, encoding="utf-8")
        description = _Description(FORMAT, self.name, self.damsl, self.network.config)
        (folder / "model.json").write_bytes(msgspec.json.format(msgspec.json.encode(description)) + b"\n")

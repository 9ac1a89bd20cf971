"""A recipe: the TOML file that says what to train, on what, and how."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from illocute import bundled
from illocute.errors import TrainingError
from illocute.network.config import NetworkConfig, TransformerConfig

_PATH_KEYS = ("path", "validation", "card", "start", "glove")

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]
Probability = Annotated[float, Meta(ge=0, le=1)]


class Dataset(Struct, frozen=True, forbid_unknown_fields=True):
    path: Path
    repeat: Positive = 1.0  # passes over the file in an epoch; under 1, a fresh sample each time
    unpunctuated: Probability = 0.25  # of the windows, shown in lower case without punctuation
    topics: bool = True  # whether LDA is fitted to it


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    train: Annotated[list[Dataset], Meta(min_length=1)]
    validation: list[Path] = []  # with none, some of the training conversations are set aside
    columns: dict[str, str] = {}  # a row's field -> its column or key
    encoding: str = "utf-8"
    name: Annotated[str, Meta(min_length=1, max_length=64)] = "custom"
    card: Path | None = None  # Markdown that opens the model card
    start: Path | None = None  # a model folder, which then gives the network, vocabulary and topics

    network: NetworkConfig = NetworkConfig()
    pretrained: str = "sentence-transformers/all-MiniLM-L6-v2"  # empty for a vocabulary learned from the data
    glove: Path | None = None
    mark_case: bool = False  # whether the network is told that an utterance starts in lower case
    topics: Annotated[int, Meta(ge=2, le=256)] | Literal["coherence"] = 30
    topic_weight: Annotated[float, Meta(ge=0)] = 0.5  # alpha in equation 10
    topic_labels: Literal["utterance", "conversation", "manual"] = "utterance"  # section 3.4

    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 1
    epochs: Count | None = None
    patience: Count = 4  # epochs without a better validation loss before stopping
    window: Count = 24  # utterances of a conversation that are trained on together
    batch: Count | None = None  # utterances
    learning_rate: Positive = 4e-3
    pretrained_learning_rate: Positive = 1e-4  # of a transformer encoder
    weight_decay: Annotated[float, Meta(ge=0)] = 0.01
    piece_dropout: Probability = 0.0
    averaging: Probability = 0.0  # of the run's steps, over which the weights that are kept are averaged

    def __post_init__(self) -> None:
        if isinstance(self.network.encoder, TransformerConfig) and (self.glove or not self.pretrained):
            raise ValueError("a transformer encoder needs `pretrained`, and takes no `glove`")
        if self.start and (self.glove or self.network != NetworkConfig()):
            raise ValueError("the model that is the `start` gives the network, so leave out `network` and `glove`")

    def schedule(self, utterances: int) -> tuple[int, int]:
        """Utterances in a step, and epochs. Unless they are given, little data gets smaller steps and more passes."""
        batch = self.batch or min(max(utterances // 50, 24), 192)
        return batch, self.epochs or min(max(3000 * batch // utterances, 4), 12)


def read_recipe(*layers: Path | dict[str, Any]) -> Recipe:
    """Make one recipe of TOML files and dictionaries. A later layer's keys replace an earlier one's."""
    settings: dict[str, Any] = {}
    for layer in layers:
        try:
            if isinstance(layer, Path):
                settings = _merged(settings, _anchored(tomllib.loads(layer.read_text("utf-8-sig")), layer.parent))
            else:
                settings = _merged(settings, _anchored(layer, Path()))
        except (OSError, ValueError) as error:
            raise TrainingError(f"{layer}: {error}") from None
    try:
        return msgspec.convert(settings, Recipe, dec_hook=lambda _, value: Path(value))
    except msgspec.ValidationError as error:
        files = " + ".join(str(layer) for layer in layers if isinstance(layer, Path))
        raise TrainingError(f"{files or 'the recipe'}: {error}") from None


def _merged(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    tables = (key for key in later if isinstance(earlier.get(key), dict) and isinstance(later[key], dict))
    return earlier | later | {key: _merged(earlier[key], later[key]) for key in tables}


def _anchored(value: Any, folder: Path, key: str = "") -> Any:
    """Take a layer's paths as relative to its folder."""
    if isinstance(value, dict):
        return {name: _anchored(inner, folder, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [_anchored(inner, folder, key) for inner in value]
    if key == "start" and value in ("bundled", "scratch"):
        return bundled.CHAT if value == "bundled" else None
    return folder / value if key in _PATH_KEYS and isinstance(value, str) else value

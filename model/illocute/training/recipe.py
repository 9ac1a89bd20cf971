"""A recipe: the TOML file that says what to train, on what, and how."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from illocute import bundled
from illocute.errors import TrainingError
from illocute.network.config import NetworkConfig, TransformerConfig

BUNDLED = "bundled"  # as a recipe's `start`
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
    name: Annotated[str, Meta(min_length=1, max_length=64)]
    train: Annotated[list[Dataset], Meta(min_length=1)]
    validation: Annotated[list[Path], Meta(min_length=1)]
    card: Path | None = None  # Markdown that opens the model card
    start: Path | None = None  # a model folder, which then gives the network, vocabulary and topics

    network: NetworkConfig = NetworkConfig()
    pretrained: str = "sentence-transformers/all-MiniLM-L6-v2"  # empty for a vocabulary learned from the data
    glove: Path | None = None
    topics: Annotated[int, Meta(ge=2, le=256)] = 30
    topic_weight: Annotated[float, Meta(ge=0)] = 0.5  # alpha in equation 10
    topic_labels: Literal["utterance", "conversation", "manual"] = "utterance"  # section 3.4

    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 1
    epochs: Count = 10
    patience: Count = 3  # epochs without a better validation loss before stopping
    window: Count = 40  # utterances of a conversation that are trained on together
    batch: Count = 256  # utterances
    learning_rate: Positive = 2e-3
    pretrained_learning_rate: Positive = 1e-4  # of a transformer encoder
    weight_decay: Annotated[float, Meta(ge=0)] = 0.01
    piece_dropout: Probability = 0.0
    averaging: Probability = 0.0  # of the run's steps, over which the weights that are kept are averaged

    def __post_init__(self) -> None:
        if isinstance(self.network.encoder, TransformerConfig) and (self.glove or not self.pretrained):
            raise ValueError("a transformer encoder needs `pretrained`, and takes no `glove`")


def read_recipe(*paths: Path, **changes: Any) -> Recipe:
    """Read TOML files as one recipe, in which a later file's keys replace an earlier's, and `changes` replace all."""
    settings: dict[str, Any] = {}
    for path in paths:
        try:
            layer = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise TrainingError(f"{path}: {error}") from None
        settings = _merged(settings, _anchored(layer, path.parent))
    try:
        return msgspec.convert(_merged(settings, changes), Recipe, dec_hook=lambda _, value: Path(value))
    except msgspec.ValidationError as error:
        raise TrainingError(f"{' + '.join(map(str, paths)) or 'the recipe'}: {error}") from None


def _merged(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    tables = (key for key in later if isinstance(earlier.get(key), dict) and isinstance(later[key], dict))
    return earlier | later | {key: _merged(earlier[key], later[key]) for key in tables}


def _anchored(value: Any, folder: Path, key: str = "") -> Any:
    """Take a file's paths as relative to its folder."""
    if isinstance(value, dict):
        return {name: _anchored(inner, folder, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [_anchored(inner, folder, key) for inner in value]
    if (key, value) == ("start", BUNDLED):
        return bundled.CHAT
    return folder / value if key in _PATH_KEYS and isinstance(value, str) else value

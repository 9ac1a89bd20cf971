"""A recipe: the TOML file that says what to train, on what, and how."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from illocute.errors import TrainingError
from illocute.network.config import NetworkConfig, TransformerConfig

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

    network: NetworkConfig = NetworkConfig()
    pretrained: str = "sentence-transformers/all-MiniLM-L6-v2"  # empty for a vocabulary learned from the data
    glove: Path | None = None
    topics: Annotated[int, Meta(ge=2, le=256)] = 30
    topic_weight: Annotated[float, Meta(ge=0)] = 0.5  # alpha in equation 10

    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 1
    epochs: Count = 10
    patience: Count = 3  # epochs without a better validation loss before stopping
    window: Count = 40  # utterances of a conversation that are trained on together
    batch: Count = 256  # utterances
    learning_rate: Positive = 2e-3
    pretrained_learning_rate: Positive = 1e-4  # of a transformer encoder
    weight_decay: Annotated[float, Meta(ge=0)] = 0.01
    piece_dropout: Probability = 0.0

    def __post_init__(self) -> None:
        if isinstance(self.network.encoder, TransformerConfig) and (self.glove or not self.pretrained):
            raise ValueError("a transformer encoder needs `pretrained`, and takes no `glove`")


def read_recipe(path: Path) -> Recipe:
    """Read a recipe, taking the paths in it as relative to its folder."""

    def resolve(_: type, value: str) -> Path:
        return path.parent / value

    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Recipe, dec_hook=resolve)
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise TrainingError(f"{path}: {error}") from None

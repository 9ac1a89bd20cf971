"""The sizes of a network, as a recipe gives them and a model folder stores them."""

from typing import Annotated, Any

from msgspec import Meta, Struct

Size = Annotated[int, Meta(ge=1, le=4096)]


class _Config(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class BiGRUConfig(_Config, frozen=True, tag_field="kind", tag="bigru"):
    word_size: Size = 128
    char_size: Size = 32
    size: Size = 128  # of each direction


class TransformerConfig(_Config, frozen=True, tag_field="kind", tag="transformer"):
    architecture: dict[str, Any] = {}  # the Hugging Face configuration; a recipe gives only its changes


class NetworkConfig(_Config, frozen=True):
    encoder: BiGRUConfig | TransformerConfig = BiGRUConfig()
    attention_size: Size = 48
    state_size: Size = 96  # of each conversation GRU
    lookahead: Annotated[int, Meta(ge=0, le=16)] = 3  # later utterances that a re-decoded label sees
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.2

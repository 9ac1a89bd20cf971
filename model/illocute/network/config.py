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
    context: Annotated[int, Meta(ge=0, le=64)] = 0  # pieces of the utterance before that it also reads


class NetworkConfig(_Config, frozen=True):
    encoder: BiGRUConfig | TransformerConfig = BiGRUConfig()
    attention_size: Size = 48
    state_size: Size = 96  # of each conversation GRU
    lookahead: Annotated[int, Meta(ge=0, le=16)] = 3  # later utterances that a re-decoded label sees
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.2
    speakers: bool = True  # whether the network is told of a change of speaker
    dual_attention: bool = True  # or each attention reads its own task's state alone
    crf: bool = True  # or labels are independent, given the text
    backward: bool = False  # the backward conversation GRUs of equation 8, which need the whole conversation

    def __post_init__(self) -> None:
        if self.backward and self.lookahead:
            raise ValueError("`backward` takes the place of `lookahead`, which must then be 0")

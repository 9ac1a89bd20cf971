"""Streaming dialogue-act tagging with DAH-CRF."""

from typing import TYPE_CHECKING

from illocute.errors import IllocuteError
from illocute.events import Alert, Rejected, Revision, Tag, to_json
from illocute.messages import Message
from illocute.security.policy import Policy

if TYPE_CHECKING:
    from illocute.tagger import Tagger

__all__ = ["Alert", "IllocuteError", "Message", "Policy", "Rejected", "Revision", "Tag", "Tagger", "to_json"]


def __getattr__(name: str) -> object:
    # Importing torch takes a second, which a program that only handles messages and events need not pay.
    if name == "Tagger":
        from illocute.tagger import Tagger

        return Tagger
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

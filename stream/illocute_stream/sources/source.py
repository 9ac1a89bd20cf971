"""What every reader knows about the file that it reads."""

import hashlib
import io
import logging
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import IO, Any

from illocute.engine.inputs import Arrival
from illocute.errors import InvalidMessageError
from illocute.events import Place, Rejected
from illocute.messages import Message
from illocute_stream.sources.options import ReadOptions

Arrivals = Iterator[Arrival | Rejected]

_UNDECODED = re.compile("[\udc80-\udcff]")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    name: str  # as the user knows it
    path: PurePath  # absolute, so the same on a retry and different for a namesake
    options: ReadOptions = field(default_factory=ReadOptions)

    @cached_property
    def label(self) -> str:
        """The id of a conversation that has none but its file."""
        return label(self.path)

    def at(self, line: int) -> Place:
        return Place(file=self.name, line=line)

    def lines(self, file: IO[bytes]) -> Iterator[str]:
        """Decode with any line ending. Bytes that are not text are kept, so that only their record is rejected."""
        # A byte-order mark also starts each part of files that were joined.
        text = io.TextIOWrapper(file, self.options.encoding, "surrogateescape")
        return (line.removeprefix("\ufeff") for line in text)

    def arrive(self, line: int, **fields: Any) -> Arrival | Rejected:
        """Make a message of what `lines` gave."""
        try:
            return Arrival(Message(**fields), self.at(line))
        except InvalidMessageError as error:
            undecoded = any(isinstance(value, str) and _UNDECODED.search(value) for value in fields.values())
            return Rejected.at(self.at(line), self.wrong_encoding if undecoded else str(error))

    @property
    def wrong_encoding(self) -> str:
        return f"the text is not {self.options.encoding.upper()}: name its encoding with --encoding"

    def reject(self, reason: str) -> Rejected:
        """Reject the file, or what is left of it."""
        return Rejected.at(Place(file=self.name), reason)

    def warn(self, warning: str) -> None:
        _log.warning("%r: %s", self.name, warning)


def arrivals(read: Callable[[], list[Message]], place: Place) -> list[Arrival | Rejected]:
    """One record's messages, or its rejection."""
    try:
        return [Arrival(message, place) for message in read()]
    except InvalidMessageError as error:
        return [Rejected.at(place, str(error))]


def label(path: PurePath, mark: str = "") -> str:
    """A file's short name, and a digest of where it is and of any `mark` that tells it from its predecessors."""
    digest = hashlib.blake2b(os.fsencode(path) + mark.encode(errors="replace"), digest_size=6).hexdigest()
    return f"{legible(PurePath(path.name.removesuffix('.gz')).stem)}#{digest}"


def legible(name: str | PurePath) -> str:
    """A file's name may be any bytes, and an event must be UTF-8."""
    return os.fsencode(name).decode(errors="replace")

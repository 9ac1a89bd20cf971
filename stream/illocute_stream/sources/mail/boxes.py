"""Read mail where people keep it: in mbox files and Maildir folders."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from illocute.engine.inputs import Arrival
from illocute.errors import InvalidMessageError
from illocute.events import Place, Rejected
from illocute_stream.sources.mail.letters import Letter, read_letter
from illocute_stream.sources.mail.mbox import split_mbox
from illocute_stream.sources.mail.mime import MAX_MAIL_BYTES
from illocute_stream.sources.mail.reader import MailReader
from illocute_stream.sources.source import arrivals, legible

# How far a box is read ahead, to find a mail that is stored after its reply.
WINDOW_MAILS = 2000
WINDOW_CHARS = 2**25


class _Found(NamedTuple):
    letter: Letter
    place: Place


def read_mbox(file: IO[bytes], name: str) -> Iterator[Arrival | Rejected]:
    """Read the file once, from where it stands, without seeking."""
    return _in_threads(_parse_boxed(raw, Place(file=name, line=line)) for line, raw in split_mbox(file))


def read_maildir(folder: Path) -> Iterator[Arrival | Rejected]:
    """Read the folder and its subfolders together, since a thread's other half is in Sent."""
    boxes = (box for name in ("cur", "new") for box in folder.rglob(name) if box.is_dir())
    paths = (path for box in boxes for path in box.iterdir() if not path.name.startswith(".") and not path.is_dir())
    # A name starts with the time of delivery, which had nine digits until 2001.
    return _in_threads(map(_load, sorted(paths, key=lambda path: (path.name.partition(".")[0].zfill(12), path.name))))


def _load(path: Path) -> _Found | Rejected:
    place = Place(file=legible(path), line=1)
    try:
        with path.open("rb") as file:
            return _parse(file.read(MAX_MAIL_BYTES + 1), place)
    except OSError as error:  # a mail program renames a file when it is read
        return Rejected.at(place, f"cannot read the mail: {error.strerror}")


def _parse_boxed(raw: bytes, place: Place) -> _Found | Rejected:
    # A lone CR is no line end to whatever escaped the bodies, so cutting there would let a sender forge a mail.
    if b"\rFrom " in raw and b"\n" not in raw:
        return Rejected.at(place, "the mbox's lines end in CR alone: save it with LF or CRLF")
    return _parse(raw, place)


def _parse(raw: bytes, place: Place) -> _Found | Rejected:
    try:
        return _Found(read_letter(raw), place)
    except InvalidMessageError as error:
        return Rejected.at(place, str(error))


def _in_threads(mails: Iterable[_Found | Rejected]) -> Iterator[Arrival | Rejected]:
    reader, window = MailReader(), _Window()
    for mail in mails:
        if isinstance(mail, _Found):
            reader.expect(mail.letter)
        window.add(mail)
        while window.is_full:
            yield from _arrivals(reader, window.take())
    while window:
        yield from _arrivals(reader, window.take())


def _arrivals(reader: MailReader, mails: list[_Found | Rejected]) -> Iterator[Arrival | Rejected]:
    for mail in mails:
        if isinstance(mail, Rejected):
            yield mail
        else:
            yield from arrivals(partial(reader.messages_of, mail.letter), mail.place)


class _Window:
    """A queue in which a mail's ancestors go ahead of it."""

    def __init__(self) -> None:
        # A mail waits under its id. A rejection, or a second mail with that id, waits under a key of its own.
        self._waiting: OrderedDict[object, _Found | Rejected] = OrderedDict()
        self._chars = 0

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def is_full(self) -> bool:
        return len(self) > WINDOW_MAILS or self._chars > WINDOW_CHARS

    def add(self, mail: _Found | Rejected) -> None:
        key = mail.letter.id if isinstance(mail, _Found) else None
        self._waiting[object() if key is None or key in self._waiting else key] = mail
        self._chars += mail.letter.size if isinstance(mail, _Found) else 0

    def take(self) -> list[_Found | Rejected]:
        """Remove the mail that has waited longest, with its waiting ancestors before it."""
        taken, path = [], [self._waiting.popitem(last=False)[1]]
        while path:
            mail = path[-1]
            ancestors = mail.letter.lineage[:-1] if isinstance(mail, _Found) else []
            if ancestor := next((name for name in ancestors if name in self._waiting), None):
                path.append(self._waiting.pop(ancestor))
            else:
                taken.append(path.pop())
                self._chars -= mail.letter.size if isinstance(mail, _Found) else 0
        return taken

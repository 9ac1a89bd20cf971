"""Save events to a file: all of them as JSON Lines, or a table of utterances with their final labels."""

import codecs
import csv
import os
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec

from illocute.events import Alert, Event, Revision, Tag
from illocute_stream.errors import UsageError

Save = Callable[[Sequence[Event]], None]

COLUMNS = (
    *("conversation_id", "index", "message_id", "timestamp", "speaker", "role", "text"),
    *("act", "confidence", "live_act", "topic", "alerts", "forwarded_by", "private", "edited"),
)
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
# Where a formula could start: at a cell's start, or where a spreadsheet that expects another delimiter starts one.
_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=(?:[^\S\t\r\n]|")*[=+\-@\uff1d\uff0b\uff0d\uff20])|^(?=[\t\r\n])')

_encode_lines = msgspec.json.Encoder().encode_lines

_Utterance = tuple[str, str, int]  # conversation, epoch and index


def inert(cell: str) -> str:
    """Make text that a spreadsheet would run stay text.

    >>> inert("=1+1"), inert("1+1=2")
    ("'=1+1", '1+1=2')
    """
    return _FORMULA.sub("'", cell)


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _DELIMITERS


@contextmanager
def saving(path: Path, inputs: Sequence[Path]) -> Iterator[Save]:
    """A table is written at the end, also after an interruption.

    Raises:
        UsageError: the path is among the inputs, or cannot be written.
    """
    _refuse_an_input(path, inputs)
    with _writing(path):
        file = path.open("wb")
    with file, tempfile.TemporaryFile() as spool:
        table = _Table(spool) if is_table(path) else None

        def save(events: Sequence[Event]) -> None:
            with _writing(path):
                if table:
                    table.add(events)
                else:
                    file.write(_encode_lines(events))
                    file.flush()

        try:
            yield save
        finally:
            with _writing(path), file:
                if table:
                    table.write(file, _DELIMITERS[path.suffix.lower()])


def page_writer(path: Path | None, inputs: Sequence[Path]) -> Callable[[str], None]:
    """Check now what is written after long work. With no path, nothing is."""
    if path:
        _refuse_an_input(path, inputs)
        with _writing(path):
            tempfile.TemporaryFile(dir=path.parent).close()

    def write(page: str) -> None:
        if path:
            with _writing(path):
                path.write_text(page, encoding="utf-8")

    return write


def _refuse_an_input(path: Path, inputs: Sequence[Path]) -> None:
    if any(_holds(given, path) for given in inputs):
        raise UsageError(f"{path} is an input, or is in a folder that is one, so it cannot be written")


class _Table:
    """Any label can change until its conversation ends, so tags wait on disk, and only corrections in memory."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._acts: dict[_Utterance, str] = {}
        self._alerts: defaultdict[_Utterance, list[str]] = defaultdict(list)
        self._latest: dict[str, int] = {}  # each conversation's last index

    def add(self, events: Sequence[Event]) -> None:
        self._spool.write(_encode_lines([event for event in events if isinstance(event, Tag)]))
        for event in events:
            match event:
                case Tag():
                    self._latest[event.conversation_id] = event.index
                case Revision():
                    self._acts |= {(event.conversation_id, event.epoch, one.index): one.to for one in event.changes}
                case Alert():
                    # Evidence in a quote has no row, so its alert goes with the message that quoted it.
                    name, alert = event.conversation_id, f"{event.intent}:{event.severity}"
                    cited = {one.index for one in event.evidence if one.index is not None}
                    for index in cited or [self._latest.get(name, 0)]:
                        self._alerts[name, event.epoch, index].append(alert)

    def write(self, file: IO[bytes], delimiter: str) -> None:
        self._spool.seek(0)
        # Excel takes a file for UTF-8 only if it has a byte-order mark.
        writer = csv.writer(codecs.getwriter("utf-8-sig")(file), delimiter=delimiter)
        writer.writerow(COLUMNS)
        for tag in map(msgspec.json.Decoder(Tag).decode, self._spool):
            writer.writerow("" if cell is None else inert(str(cell)) for cell in self._row(tag))

    def _row(self, tag: Tag) -> tuple[object, ...]:
        utterance = tag.conversation_id, tag.epoch, tag.index
        act, time = self._acts.get(utterance, tag.act), tag.timestamp and tag.timestamp.isoformat()
        return (
            *(tag.conversation_id, tag.index, tag.message_id, time, tag.speaker, tag.role, tag.text),
            *(act, round(tag.marginals.get(act, 0.0), 4), tag.act, tag.topic and tag.topic.id),
            *(" ".join(self._alerts.get(utterance, ())), tag.forwarded_by, int(tag.private), int(tag.edited)),
        )


def _holds(given: Path, path: Path) -> bool:
    """Whether writing to the path would change this input, through any link or redirection."""
    if given.is_dir() and path.resolve().is_relative_to(given.resolve()):
        return True
    with suppress(OSError):
        written = path.stat()
        if str(given) == "-":
            return path.is_file() and os.path.samestat(os.fstat(sys.stdin.fileno()), written)
        return any(os.path.samestat(file.stat(), written) for file in (given, *given.rglob("*")) if file.exists())
    return False


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None

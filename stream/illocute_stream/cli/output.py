"""Print events: a readable view on a terminal, and JSON Lines anywhere else."""

import re
import sys
from collections.abc import Sequence

import msgspec
from rich.console import Console
from rich.text import Text

from illocute.events import Alert, Event, Rejected, Revision, Tag

_STYLES = {
    "forward: info-request": "cyan",
    "forward: action-directive": "yellow",
    "forward: open-option": "yellow",
    "forward: offer": "magenta",
    "forward: commit": "magenta",
    "backward: accept": "green",
    "backward: reject": "red",
    "forward: statement": "default",
}
# Control codes, and the marks that reorder or break a line.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_ID_WIDTH, _SPEAKER_WIDTH, _ACT_WIDTH = 12, 10, 15


def printable(text: str) -> str:
    r"""Spell out what a terminal would obey.

    >>> print(printable("\x1b[2Jgone"))
    \x1b[2Jgone
    """
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


class Output:
    def __init__(self, as_json: bool | None = None) -> None:
        self._as_json = not sys.stdout.isatty() if as_json is None else as_json
        self._console = Console(highlight=False)
        self._encode_lines = msgspec.json.Encoder().encode_lines
        self.rejections = 0

    def write(self, events: Sequence[Event]) -> None:
        self.rejections += sum(isinstance(event, Rejected) for event in events)
        if self._as_json:
            sys.stdout.buffer.write(self._encode_lines(events))
            sys.stdout.buffer.flush()
        elif lines := [line for event in events for line in _describe(event)]:
            self._console.print(Text("\n").join(lines), soft_wrap=True)


def _describe(event: Event) -> list[Text]:
    match event:
        case Tag():
            return [
                Text.assemble(
                    *_position(event.conversation_id, event.index),
                    _cell(event.speaker or "", _SPEAKER_WIDTH, "bold"),
                    _cell(event.act, _ACT_WIDTH, _STYLES.get(event.damsl or "", "blue")),
                    (f"{event.confidence:4.0%}  ", "dim"),
                    printable(event.text),
                )
            ]
        case Revision():
            return [
                Text.assemble(
                    *_position(event.conversation_id, change.index),
                    (printable(f"revised: {change.from_} -> {change.to}"), "italic"),
                )
                for change in event.changes
            ]
        case Alert():
            who = event.speaker or "someone"
            detail = "".join(f", {reason}" for reason in event.reasons)
            summary = printable(f"ALERT {event.severity}: {event.intent} by {who}{detail}")
            return [Text.assemble(*_position(event.conversation_id, event.evidence[-1].index), (summary, "bold red"))]
        case Rejected():
            place = f"{event.file}, line {event.line}"
            if event.topic:
                place = f"{event.topic}, partition {event.partition}, offset {event.offset}"
            return [Text(printable(f"rejected {place}: {event.reason}"), "red")]


def _position(conversation_id: str, index: int | None) -> tuple[Text, Text]:
    return _cell(conversation_id, _ID_WIDTH, "dim"), Text(f"{'' if index is None else index:3}  ", "dim")


def _cell(text: str, width: int, style: str) -> Text:
    cell = Text(printable(text), style)
    cell.truncate(width, overflow="ellipsis", pad=True)
    return cell + " "

"""Print events: a readable view on a terminal, and JSON Lines anywhere else."""

import io
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import msgspec
from rich.console import Console
from rich.progress import Progress
from rich.text import Text

from illocute.events import Alert, Event, Rejected, Revision, Tag
from illocute_stream.cli.export import Save, saving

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
    """With `save`, events go there, and only rejections are shown."""

    def __init__(self, as_json: bool | None = None, save: Save | None = None) -> None:
        self._as_json = not save and (not sys.stdout.isatty() if as_json is None else as_json)
        self._save, self._console = save, Console(highlight=False, stderr=bool(save))
        self._encode_lines = msgspec.json.Encoder().encode_lines
        self.rejections = 0
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks a character
        # A bar keeps below the lines of its own console, but others on its terminal would tear it.
        shares_terminal = sys.stdout.isatty() and not save
        console = self._console if shares_terminal or save else Console(stderr=True)
        is_hidden = not sys.stderr.isatty() or (shares_terminal and self._as_json)
        self._bar = Progress(console=console, transient=True, redirect_stdout=False, disable=is_hidden)
        self._task = self._bar.add_task("Reading", total=1)

    def write(self, events: Sequence[Event]) -> None:
        rejections = [event for event in events if isinstance(event, Rejected)]
        self.rejections += len(rejections)
        if self._save:
            self._save(events)
            events = rejections
        if self._as_json:
            sys.stdout.buffer.write(self._encode_lines(events))
            sys.stdout.buffer.flush()
        elif lines := [line for event in events for line in _describe(event)]:
            self._console.print(Text("\n").join(lines), soft_wrap=True)

    def show_progress(self, share: float) -> None:
        self._bar.update(self._task, completed=share)
        if share < 1:  # so a small file has no bar
            self._bar.start()

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


@contextmanager
def output_for(inputs: Sequence[Path], destination: Path | None, as_json: bool | None) -> Iterator[Output]:
    with (
        saving(destination, inputs) if destination else nullcontext() as save,
        closing(Output(as_json, save)) as output,
    ):
        yield output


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
            return [Text(printable(f"rejected {_place(event)}: {event.reason}"), "red")]


def _place(event: Rejected) -> str:
    if event.topic:
        return f"{event.topic}, partition {event.partition}, offset {event.offset}"
    numbers = (f", {name} {number}" for name, number in (("line", event.line), ("record", event.offset)) if number)
    return f"{event.file}{''.join(numbers)}"


def _position(conversation_id: str, index: int | None) -> tuple[Text, Text]:
    return _cell(conversation_id, _ID_WIDTH, "dim"), Text(f"{'' if index is None else index:3}  ", "dim")


def _cell(text: str, width: int, style: str) -> Text:
    cell = Text(printable(text), style)
    cell.truncate(width, overflow="ellipsis", pad=True)
    return cell + " "

"""WhatsApp's "Export chat" text. Its makers do not document it, and it varies with the phone and the language."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, NamedTuple

from illocute.events import Rejected
from illocute_stream.sources.source import Arrivals, Source, label
from illocute_stream.sources.times import DIRECTION_MARKS, NUMERIC_DATE, Dated, plain, with_times

# Any few words may stand around the clock, so that an unknown one rejects the message instead of hiding its start.
_WORDS = r"[^\d\[\]:~\u2013-]{0,18}"
_CLOCK = r"\d{1,2}[:.h]\d\d(?:[:.]\d\d)?"
_TIME = rf"(?:{NUMERIC_DATE}){_WORDS}{_CLOCK}{_WORDS}|{_CLOCK}{_WORDS}(?:{NUMERIC_DATE})"
STYLES = (
    re.compile(rf"\[({_TIME})\]:? "),  # iOS
    re.compile(rf"({_TIME}) [-~\u2013] "),  # Android
    re.compile(rf"((?:{NUMERIC_DATE}),? \d\d?:\d\d:\d\d(?: [AP]M)?): "),  # iOS before 2018
)
# A notice has no author, but may quote a group's name that has a colon.
_AUTHOR = re.compile(r'(?:~ ?)?([^:"\u201c\u201e\u00ab]{1,100}|[^:"]{1,50}"[^:"]{1,50}"[^:"]{0,50}):(?:\s|$)')
_EDITED = re.compile(
    r"<[^<>]{0,40}(?:edited|bearbeitet|editó|editad|modifi|bewerkt|изменен|düzenlendi|diedit)[^<>]{0,20}>$",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"<[^<>]{0,30}(?:omitted|m[eéií]di[ae]|m[eé]dya|медиа|attached:|anhang:|adjunto:|anexado:|pièce jointe)[^<>]*>"
    r"|(?:IMG|VID|PTT|AUD|STK|DOC)-\d{8}-WA\d+\S* \([^()]+\)|.+ \(file attached\)"
    r"|(?:image|video|audio|sticker|GIF) omitted|This message was deleted\.?|You deleted this message\.?|null",
    re.IGNORECASE,
)
_IOS_MARK = "\u200e"  # stands before the words that the app wrote


class _Entry(NamedTuple):
    line: int
    time: str
    lines: list[str]


def read_whatsapp(file: IO[bytes], source: Source) -> Arrivals:
    return with_times(_messages(_entries(source.lines(file)), source), source)


def _entries(lines: Iterable[str]) -> Iterator[_Entry]:
    """Split at the lines that start with a time. What comes before the first has no time."""
    entry, styles = _Entry(1, "", []), list(STYLES)
    for number, line in enumerate(lines, 1):
        line = line.removesuffix("\n")
        if start := next(filter(None, (style.match(plain(line[:100])) for style in styles)), None):
            yield entry
            styles = [start.re]  # a line in another style was pasted into a message
            entry, line = _Entry(number, start[1], []), _after(line, start.end())
        entry.lines.append(line)
    yield entry


def _after(line: str, visible: int) -> str:
    """The rest of a line, past so many characters that are not direction marks."""
    positions = (position for position, char in enumerate(line, 1) if char not in DIRECTION_MARKS)
    return line[next(islice(positions, visible - 1, None)) :]


def _messages(entries: Iterable[_Entry], source: Source) -> Iterator[Dated]:
    conversation, seen = "", Counter[str]()
    for line, time, lines in entries:
        if not time:
            if "".join(lines).strip():
                yield Dated(Rejected.at(source.at(line), f"the first {len(lines)} lines are in no dated message"))
            continue
        # Every iOS export is called _chat.txt, so the next one may well be saved over this.
        conversation = conversation or label(source.path, time)
        # An id of the time and a count survives a later export's starting elsewhere.
        moment = "-".join(re.findall(r"\w+", time))
        seen[moment] += 1
        author = _AUTHOR.match(lines[0])
        text, is_edited = _words([lines[0][author.end() :], *lines[1:]]) if author else ("", False)
        if not (author and text):
            yield Dated(None, time)
            continue
        arrival = source.arrive(
            line,
            conversation_id=conversation,
            text=text,
            speaker=plain(author[1]).strip("~ "),
            id=f"{moment}/{seen[moment]}",
            meta={"edited": True} if is_edited else None,
        )
        yield Dated(arrival, time)


def _words(lines: list[str]) -> tuple[str, bool]:
    """What the author typed, and whether they edited it."""
    text, edits = _EDITED.subn("", "\n".join(lines).rstrip())
    first, _, rest = text.partition("\n")
    caption, mark, note = first.rpartition(_IOS_MARK)
    if first.startswith(_IOS_MARK) or _PLACEHOLDER.fullmatch(plain(first).strip()):
        first = ""
    elif mark and _PLACEHOLDER.fullmatch(plain(note).strip()):
        first = caption
    return f"{first}\n{rest}".replace(_IOS_MARK, "").strip(), bool(edits)

"""Divide a body by who wrote it: the sender, those quoted, and those forwarded.

email-reply-parser and quotequail do part of this, but take more than linear time on text that anyone can send.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from illocute_stream.sources.mail.headers import address

_FORWARD_MARK = re.compile(
    r"""(?:-{2,}\ ?)?(?:begin\ )?(?:forwarded\ message(?:\ from\ (?P<author>.+?))?|forwarded\ by\ .+
      | weitergeleitete\ nachricht | anfang\ der\ weitergeleiteten\ (?:nachricht|e-mail)
      | message\ transféré | début\ du\ message\ (?:réexpédié|transféré) | (?:inicio\ del\ )?mensaje\ reenviado
      | mensagem\ encaminhada | messaggio\ inoltrato | doorgestuurd\ bericht | vidarebefordrat\ meddelande
      | пересылаемое\ сообщение )\s?(?::|-{2,})""",
    re.IGNORECASE | re.VERBOSE,
)
_ORIGINAL_MARK = re.compile(
    r"""-{2,}\ ?(?:original\ (?:message|appointment)|reply\ message|ursprüngliche\ nachricht|message\ d'origine
      | mensaje\ original|mensagem\ original|messaggio\ originale|oorspronkelijk\ bericht)\ ?-{2,}""",
    re.IGNORECASE | re.VERBOSE,
)
_FORWARD_END = re.compile(r"-{2,} ?end (?:of )?forwarded message ?-{2,}", re.IGNORECASE)
_RULE = re.compile(r"[-_]{8,}")
_FIELD = re.compile(
    r"""\*?(?: (?P<author>from|von|de|da|van|från|fra|od|от|发件人)
      | (?P<subject>subject|betreff|objet|sujet|asunto|assunto|oggetto|onderwerp|ämne|emne|temat|тема|主题)
      | (?P<date>date|sent|gesendet|datum|envoyé|enviad[oa](?:\ el|\ em)?|fecha|data|inviato|verzonden|skickat|sendt
          |дата|отправлено|发送时间)
      | (?P<other>to|b?cc|reply-to|an|à|pour|para|a|aan|till|til|do|кому|收件人|抄送|kopie|antwort\ an|importance
          |attachments|organi[sz]ation|message-id|user-agent|x-[\w-]+) )\s?[:\uff1a]\*?""",
    re.IGNORECASE | re.VERBOSE,
)
_ATTRIBUTION = re.compile(
    r"""(?:\b(?:wrote|writes|said|a\ écrit|escribió|escreveu|ha\ scritto|napisał\S*|написал\S*|пишет)|写道)
        \s?(?:[:\uff1a]|\.{3})$
      | \b(?:wrote|schrieb|schreef|skrev|kirjoitti)\b.*:$ | ^quoting\ .*:$ | ^\d{4}[-/年].*@.*>:?$""",
    re.IGNORECASE | re.VERBOSE,
)
_DATED = re.compile(r"(?:On|Am|Le|El|Em|Il|Op|Den|At|W dniu|In a message dated) .*\d(?::\d\d|\d{3}|/\d\d)")
_QUOTE_MARKS = re.compile(r"^(?:> ?)+")
_UNUSUAL_MARK = re.compile(r" {1,4}>| {0,4}(?:\||[A-Z]{1,4}>|-*\]|[:#%] )")
_LONGEST_MARK = 400


class Purpose(Enum):
    """What the headers say the sender did, which decides whether an "Original Message" is history or news."""

    REPLY = auto()
    FORWARD = auto()
    NEW = auto()


class Own(NamedTuple):
    lines: list[str]


class Quoted(NamedTuple):
    lines: list[str]


class Forwarded(NamedTuple):
    author: str
    subject: str
    heading: list[str]
    lines: list[str]


class _Heading(NamedTuple):
    """The lines that a mail program puts above another mail."""

    end: int
    author: str
    subject: str
    says_forwarded: bool


def divide(lines: list[str], purpose: Purpose) -> Iterator[Own | Quoted | Forwarded]:
    lines, start, position = _with_usual_marks(lines), 0, 0
    while position < len(lines):
        if found := _foreign_at(lines, position, purpose):
            yield Own(lines[start:position])
            stretch, position = found
            start = position
            yield stretch
            if purpose is Purpose.FORWARD and isinstance(stretch, Forwarded):
                purpose = Purpose.NEW
        else:
            position += 1
    yield Own(lines[start:])


def without_marks(lines: list[str]) -> list[str]:
    return [_QUOTE_MARKS.sub("", line) for line in lines]


def _with_usual_marks(lines: list[str]) -> list[str]:
    """Some people quote with "|" or with initials. The line under the first attribution shows their mark."""
    for above, line in pairwise(filter(str.strip, lines)):
        if (mark := _UNUSUAL_MARK.match(line)) and len(above) <= _LONGEST_MARK and _ATTRIBUTION.search(above.strip()):
            return [">" + line[mark.end() :] if line.startswith(mark[0]) else line for line in lines]
    return lines


def _foreign_at(lines: list[str], start: int, purpose: Purpose) -> tuple[Quoted | Forwarded, int] | None:
    """Someone else's words that begin at this line, and where they end."""
    if not lines[start].strip():
        return None
    if _is_quoted(lines, start):
        inner, end = _quote_at(lines, start)
        # Apple Mail forwards inside a quote.
        if purpose is not Purpose.REPLY and (heading := _heading_at(inner, _skip_blanks(inner, 0))):
            return Forwarded(heading.author, heading.subject, inner[: heading.end], inner[heading.end :]), end
        return Quoted(inner), end
    if heading := _heading_at(lines, start):
        return _under_heading(lines, start, heading, purpose)
    if (below := _attribution_end(lines, start)) is None:
        return None
    attribution, first = " ".join(lines[start:below]), _skip_blanks(lines, below)
    if _is_quoted(lines, first):
        inner, end = _quote_at(lines, first)
    elif purpose is Purpose.REPLY and _DATED.match(attribution) and start == _skip_blanks(lines, 0):
        return Quoted([attribution]), below  # with nothing above it, the answer is what follows
    elif purpose is not Purpose.NEW and _DATED.match(attribution):
        inner, end = lines[first:], len(lines)
    else:
        return None  # "The customer wrote:" is the sender's own sentence
    if purpose is Purpose.FORWARD:
        return Forwarded(address(attribution) or "", "", [attribution], inner), end
    return Quoted([attribution, "", *inner]), end


def _under_heading(lines: list[str], start: int, heading: _Heading, purpose: Purpose) -> tuple[Quoted | Forwarded, int]:
    above, first = lines[start : heading.end], _skip_blanks(lines, heading.end)
    is_forward = heading.says_forwarded or purpose is not Purpose.REPLY
    if _is_quoted(lines, first) and not (is_forward and heading.author):
        inner, end = _quote_at(lines, first)
        if fields := _heading_at(inner, _skip_blanks(inner, 0)):
            heading, above, inner = fields, above + inner[: fields.end], inner[fields.end :]
    else:
        ends = (n for n in range(first, len(lines)) if is_forward and _FORWARD_END.fullmatch(lines[n].strip()))
        last = next(ends, len(lines))
        inner, end = lines[first:last], last + 1
        if is_forward and all(line.startswith(">") for line in inner if line.strip()):
            inner = list(map(_unindent, inner))
    return Forwarded(heading.author, heading.subject, above, inner) if is_forward else Quoted([*above, "", *inner]), end


def _heading_at(lines: list[str], start: int) -> _Heading | None:
    if start >= len(lines) or len(line := lines[start].strip()) > _LONGEST_MARK:
        return None
    forward = _FORWARD_MARK.fullmatch(line)
    is_marked = bool(forward or _ORIGINAL_MARK.fullmatch(line))
    fields, end = _fields_at(lines, _skip_blanks(lines, start + 1) if is_marked or _RULE.fullmatch(line) else start)
    author = fields.get("author") or (forward and forward["author"]) or ""
    # With no mark above them, "From:", "To:" and "Date:" may as well be a journey or a bank transfer.
    lacks_only_subject = list(fields)[:1] == ["author"] and "date" in fields and "@" in author
    is_mail = "author" in fields and len(fields) >= 3 and ("subject" in fields or lacks_only_subject)
    if not (is_marked or is_mail):
        return None
    return _Heading(end if fields else start + 1, author, fields.get("subject", ""), bool(forward))


def _fields_at(lines: list[str], start: int) -> tuple[dict[str, str], int]:
    """Read a block of "From:", "Subject:" and so on, whose values may be wrapped."""
    fields: dict[str, str] = {}
    kind, end = None, start
    for position in range(start, min(start + 40, len(lines))):
        line = lines[position].strip()
        if field := _FIELD.match(line):
            kind = field.lastgroup or ""
            if kind != "other" and kind in fields:
                break
            fields[kind], end = line[field.end() :].strip(), position + 1
        elif not kind or (not line and "subject" in fields and "author" in fields):
            break
        elif line and end == position and (len(lines[position - 1]) >= 60 or not fields[kind]):
            is_last = position + 1 == len(lines) or not lines[position + 1].strip()
            if kind == "subject" and not is_last and not _FIELD.match(lines[position + 1]):
                break
            fields[kind], end = f"{fields[kind]} {line}".strip(), position + 1
        elif line:
            break
    return fields, end


def _attribution_end(lines: list[str], start: int) -> int | None:
    """The line after "On Monday, Ada wrote:", which is wrapped over as many as three if it is dated."""
    for end in range(start + 1, min(start + 3, len(lines)) + 1):
        if len(lines[end - 1]) > _LONGEST_MARK or not lines[end - 1].strip() or _is_quoted(lines, end - 1):
            return None
        if end > start + 1 and _DATED.match(lines[end - 1]):
            return None
        joined = " ".join(map(str.strip, lines[start:end]))
        if joined.endswith((":", "\uff1a", "...", ">")) and _ATTRIBUTION.search(joined):
            return end
        if not _DATED.match(joined):
            return None
    return None


def _quote_at(lines: list[str], start: int) -> tuple[list[str], int]:
    """A run of quoted lines with one level of marks removed, and where it ends."""
    end = start
    while _is_quoted(lines, end) or _is_overflow(lines, end):
        end += 1
    return list(map(_unindent, lines[start:end])), end


def _is_quoted(lines: list[str], position: int) -> bool:
    return position < len(lines) and lines[position].startswith(">")


def _is_overflow(lines: list[str], position: int) -> bool:
    """Whether this is the end of a quoted line that was wrapped again, and not an answer between two quotes."""
    if not _is_quoted(lines, position + 1):
        return False
    above, line = lines[position - 1].rstrip(), lines[position]
    return 60 <= len(above) <= 80 and above[-1] not in ".?!:" and line[:1].islower() and len(line.split()) <= 3


def _unindent(line: str) -> str:
    return line[1:].removeprefix(" ") if line.startswith(">") else line


def _skip_blanks(lines: list[str], start: int) -> int:
    return next((n for n in range(start, len(lines)) if lines[n].strip()), len(lines))

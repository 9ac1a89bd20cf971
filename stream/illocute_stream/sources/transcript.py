"""Transcripts with lines of `Speaker: text`."""

import re
from typing import IO

from illocute_stream.sources.source import Arrivals, Source
from illocute_stream.sources.times import plain

_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d{1,3})?(?: ?[AaPp][Mm])?"
_TIME = rf"{_CLOCK}|[\[(]\d[\d\s:./,TZ+-]{{3,30}}(?:[AaPp][Mm])?[\])]"
# Not \w, which leaves out the combining marks of many scripts.
_NAME = r'[^\W\d][^:\uff1a()\[\]{}<>"=*?!;|\t]{0,48}?'
_LABEL = re.compile(
    rf"(?:(?:{_TIME})[\s-]{{0,3}})?(?:\*\*)?(?P<name>{_NAME}(?:\s\({_NAME}\))?)(?:\s(?:{_TIME}))?"
    r"(?:\*\*)?\s?(?::(?![/\\:\d])|\uff1a)(?:\*\*(?=\s|$))?"
)
_PARTICLES = {"bin", "da", "de", "del", "den", "der", "di", "du", "la", "le", "van", "von"}
# What follows these is a value. As a speaker's name, the word would no longer warn that a secret comes next.
_CAPTION = re.compile(
    r"\b(?:pass(?:word|code|phrase)?|pwd?|pin|otp|code|cv[vc]|card|number|ssn|iban|account|key|token|secret|phrase"
    r"|login|username|e-?mail|phone|address|note|ps|url|link|error|subject|date)$",
    re.IGNORECASE,
)
_RULE = re.compile(r"[-=*_]{3,}")


def split_speaker(line: str) -> tuple[str | None, str]:
    """A line's speaker, if it starts with what can be a name, and its text."""
    label = _LABEL.match(line)
    if label and _is_name(name := plain(label["name"]).strip()):
        return name, line[label.end() :].strip()
    return None, line.strip()


def read_transcript(file: IO[bytes], source: Source) -> Arrivals:
    """A line with no name belongs to the speaker before it, and a rule such as `---` starts a new conversation."""
    conversation, parts, position, speaker = source.label, 1, 0, None
    for number, line in enumerate(source.lines(file), 1):
        name, text = split_speaker(line.lstrip())
        if not name and _RULE.fullmatch(text):
            parts += bool(position)
            conversation, position, speaker = f"#{parts}@{source.label}", 0, None
            continue
        speaker = name or speaker
        if text:
            position += 1
            yield source.arrive(number, conversation_id=conversation, text=text, speaker=speaker, id=str(position))


def _is_name(name: str) -> bool:
    """`Ana de Souza`, `ana` and `speaker 2` are names, and `one more thing` is not."""
    words = [word for word in name.partition(" (")[0].split() if word not in _PARTICLES and not word.isdecimal()]
    is_capitalised = len(words) <= 4 and not any(word[0].islower() for word in words)
    return (len(words) == 1 or is_capitalised) and not _CAPTION.search(name)

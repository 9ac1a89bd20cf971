"""WebVTT captions (https://www.w3.org/TR/webvtt1/), with their cues joined into sentences.

webvtt-py would skip a malformed cue silently, give no line numbers, and see only a cue's first voice.
"""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from illocute.events import Rejected
from illocute_stream.sources.source import Arrivals, Source
from illocute_stream.sources.transcript import split_speaker

_STAMP = r"(?:(\d{1,6}):)?(\d\d?):(\d\d?[.,]\d{1,3})"
TIMING = re.compile(rf"{_STAMP}\s*-->\s*{_STAMP}")
_NOT_A_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)\b")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
_TAG = re.compile(r"</?(?:[cibuv]|lang|ruby|rt|font)(?:[.\s][^<>]*)?>|<[\d:.]+>")
_SENTENCE_END = re.compile(r"[.?!\u2026\u3002\uff01\uff1f][\"'\u201d\u2019)\]]?$")
# Captions with no punctuation still have to end somewhere.
_PAUSE_SECONDS, _MAX_JOINED_CHARS = 2.0, 500


@dataclass
class _Speech:
    line: int
    start: float
    end: float
    speaker: str | None
    text: str

    def runs_into(self, following: "_Speech") -> bool:
        return (
            following.speaker in (self.speaker, None)
            and following.start - self.end <= _PAUSE_SECONDS
            and len(self.text) < _MAX_JOINED_CHARS
            and not _SENTENCE_END.search(self.text)
            and not following.text.startswith((">>", "- "))  # how captions mark a new speaker
        )


def read_webvtt(file: IO[bytes], source: Source) -> Arrivals:
    for position, speech in enumerate(_joined(_speeches(source.lines(file), source)), 1):
        if isinstance(speech, Rejected):
            yield speech
            continue
        yield source.arrive(
            speech.line,
            conversation_id=source.label,
            text=speech.text,
            speaker=speech.speaker,
            id=str(position),
            meta={"start": speech.start, "end": speech.end},
        )


def _blocks(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """Each block with its first line's number. A timing line starts one even where the empty line is missing."""
    start, block = 0, list[str]()
    for number, line in enumerate(lines, 1):
        text = line.strip()
        if not text and line != "\n" and block and TIMING.match(block[-1]):
            continue  # YouTube starts a cue with a line of one space
        if block and (not text or (TIMING.match(text) and (len(block) > 1 or "-->" in block[0]))):
            yield start, block
            block = []
        if text:
            start = start if block else number
            block.append(text)
    if block:
        yield start, block


def _speeches(lines: Iterable[str], source: Source) -> Iterator[_Speech | Rejected]:
    for line, block in _blocks(lines):
        skipped = 1 if len(block) > 1 and "-->" not in block[0] else 0  # the cue's identifier
        if not (timing := TIMING.match(block[skipped])):
            if not _NOT_A_CUE.match(block[0]):
                yield Rejected.at(source.at(line), "the cue has no timing such as 00:01.000 --> 00:03.000")
            continue
        start, end = _seconds(*timing.groups("0")[:3]), _seconds(*timing.groups("0")[3:])
        unvoiced, *voiced = map(_text, _VOICE.split(" ".join(block[skipped + 1 :])))
        # Zoom writes `Name: text` instead of a voice.
        for speaker, text in (split_speaker(unvoiced), *zip(voiced[::2], voiced[1::2], strict=True)):
            if text:
                yield _Speech(line, start, end, speaker or None, text)


def _joined(speeches: Iterable[_Speech | Rejected]) -> Iterator[_Speech | Rejected]:
    last: _Speech | Rejected | None = None
    for speech in speeches:
        if isinstance(last, _Speech) and isinstance(speech, _Speech) and last.runs_into(speech):
            last.text, last.end = f"{last.text} {speech.text}", speech.end
            continue
        if last:
            yield last
        last = speech
    if last:
        yield last


def _seconds(hours: str, minutes: str, seconds: str) -> float:
    return round(3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", ".")), 3)


def _text(markup: str) -> str:
    return " ".join(html.unescape(_TAG.sub("", markup)).split())

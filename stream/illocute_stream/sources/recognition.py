"""Tell a file's format from its first lines and its name."""

import codecs
import re
from io import BufferedIOBase
from itertools import takewhile

import msgspec

from illocute_stream.sources import webvtt, whatsapp
from illocute_stream.sources.options import Format
from illocute_stream.sources.records import SHAPES
from illocute_stream.sources.source import Source
from illocute_stream.sources.tables import message_header
from illocute_stream.sources.times import plain
from illocute_stream.sources.transcript import split_speaker

SUFFIXES = {
    ".jsonl": Format.JSONL,
    ".ndjson": Format.JSONL,
    ".json": Format.JSON,
    ".csv": Format.CSV,
    ".tsv": Format.TSV,
    ".vtt": Format.WEBVTT,
    ".srt": Format.WEBVTT,
    ".eml": Format.EML,
    ".mbox": Format.MBOX,
    ".txt": None,
}

_HEAD_BYTES, _HEAD_LINES = 2**16, 30
_ARRAY = re.compile(r"\[\s*(?:\{|\]\s*$)")
_CHAT = re.compile(r'"(?:messages|list)"\s*:\s*\[')
_MAIL_HEADER = re.compile(r"([A-Za-z][\w-]*):")
_MAIL_HEADERS = {"from", "to", "subject", "date", "message-id", "received", "return-path", "mime-version"}


def suffix(name: str) -> str:
    _, dot, last = name.lower().removesuffix(".gz").rpartition(".")
    return dot + last


def read_head(file: BufferedIOBase) -> bytes:
    """Enough to recognise. A line of JSON is enough, as the next one may be long in coming."""
    head = b""
    while len(head) < _HEAD_BYTES and (chunk := file.read1(_HEAD_BYTES)):
        head += chunk
        if b"\n" in chunk:
            *lines, _ = head.removeprefix(codecs.BOM_UTF8).split(b"\n", _HEAD_LINES)
            if len(lines) == _HEAD_LINES or any(_is_object(line.decode(errors="replace")) for line in lines):
                break
    return head


def recognise(head: bytes, source: Source) -> Format | None:
    """The format to read with. Programs' JSON is JSON or JSON Lines here, and its records are told apart later."""
    options, by_name = source.options, SUFFIXES.get(suffix(source.path.name))
    text = head.decode(options.encoding, "replace").removeprefix("\ufeff").lstrip()
    lines = [line for line in text.splitlines() if line.strip()][:_HEAD_LINES]
    if options.format in SHAPES:
        return _json_layout(text, lines, by_name) or Format.JSONL
    if options.format:
        return options.format
    if not lines:
        return Format.JSONL
    if by_name in (Format.JSON, Format.JSONL):
        return _json_layout(text, lines, by_name) or by_name
    if not is_text(text):
        return None
    if by_name:
        return by_name
    if text.startswith("WEBVTT") or any(map(webvtt.TIMING.match, lines[:2])):
        return Format.WEBVTT
    if text.startswith("From ") and _is_mail(lines[1:]):
        return Format.MBOX
    if _is_mail(lines):
        return Format.EML
    if any(style.match(plain(line)) for line in lines[:5] for style in whatsapp.STYLES):
        return Format.WHATSAPP
    if text.startswith(("{", "[")) and (layout := _json_layout(text, lines, by_name)):
        return layout
    turns, objects = sum(bool(split_speaker(line.lstrip())[0]) for line in lines), sum(map(_is_object, lines))
    if objects and objects >= turns:
        return Format.JSONL
    if (
        (header := message_header(lines, options))
        and len(header.fields) > 1
        and not split_speaker(lines[header.line - 1])[0]
    ):
        return Format.CSV
    return Format.TRANSCRIPT if 5 * turns >= len(lines) else None


def is_text(text: str) -> bool:
    """A stray NUL is padding, and many are binary data or UTF-16."""
    return 20 * text.count("\0") <= len(text)


def _json_layout(text: str, lines: list[str], by_name: Format | None) -> Format | None:
    if _ARRAY.match(text):
        is_line_of_many = len(lines) > 1 and lines[0].rstrip().endswith("]")
        return Format.JSONL if is_line_of_many else Format.JSON
    if any(map(_is_object, lines)) and not lines[0].rstrip().endswith("["):
        return Format.JSON if by_name is Format.JSON and len(lines) == 1 else Format.JSONL
    if not text.startswith("{"):
        return None
    if lines[0].strip() == "{" or by_name is Format.JSON or (by_name is None and _CHAT.search(text)):
        return Format.JSON
    return Format.JSONL


def _is_object(line: str) -> bool:
    try:
        return line.startswith("{") and bool(msgspec.json.decode(line))
    except (msgspec.DecodeError, RecursionError):
        return False


def _is_mail(lines: list[str]) -> bool:
    unfolded = (_MAIL_HEADER.match(line) for line in lines if not line[0].isspace())
    names = {header[1].lower() for header in takewhile(bool, unfolded) if header}
    return len(names & _MAIL_HEADERS) >= 2 and bool(names & {"from", "received"})

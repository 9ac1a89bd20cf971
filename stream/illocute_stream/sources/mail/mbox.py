"""Cut an mbox into raw mails as it streams by: mboxo, mboxrd, mboxcl and mboxcl2 alike (RFC 4155)."""

import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, pairwise
from typing import IO, NamedTuple

from illocute_stream.sources.mail.mime import MAX_MAIL_BYTES

_PIECE_BYTES = 2**16
_MOST_ENCLOSED = 32  # false separators that one Content-Length may span

_SEPARATOR = re.compile(
    rb"""(?:\xef\xbb\xbf)?From\ (?:\S{0,300}+\s*+$
       | .{0,300}?\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?\ (?=.*\d{4}).{6,20}\d:\d\d.{0,30}\s*$)""",
    re.VERBOSE,
)
_HEADER = re.compile(rb">From |[!-9;-~]{1,100}:")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_CONTENT_LENGTH = re.compile(rb"^content-length: *(\d{1,12})\s*$", re.IGNORECASE | re.MULTILINE)
_ESCAPE = re.compile(rb"^>(?=>*+From )", re.MULTILINE)


class _Chunk(NamedTuple):
    line: int
    separator: bytes
    content: bytes  # cut off just past the size limit


def split_mbox(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Yield each mail with the number of its first line. Of one that is too large, only enough to show that."""
    chunks = _chunks(file)
    ahead: deque[_Chunk] = deque()
    while chunk := (ahead.popleft() if ahead else next(chunks, None)):
        enclosed = [ahead.popleft() for _ in range(_count_enclosed(chunk.content, ahead, chunks))]
        raw = b"".join([chunk.content, *(inner.separator + inner.content for inner in enclosed)])
        if chunk.separator or raw.strip(b"\xef\xbb\xbf \t\r\n"):
            yield chunk.line, raw if len(raw) > MAX_MAIL_BYTES else _ESCAPE.sub(b"", raw)


def _chunks(file: IO[bytes]) -> Iterator[_Chunk]:
    """Not every program escapes "From " in a body, so a separator must look like one and have a header below it."""
    first, number, separator, content, starts_line = 1, 1, b"", bytearray(), True
    for piece, following in pairwise(chain(iter(partial(file.readline, _PIECE_BYTES), b""), [b""])):
        if starts_line and _SEPARATOR.match(piece) and _HEADER.match(following):
            yield _Chunk(first, separator, bytes(content))
            first, separator, content = number, piece, bytearray()
        elif len(content) <= MAX_MAIL_BYTES:
            content += piece
        starts_line = piece.endswith(b"\n")
        number += starts_line
    yield _Chunk(first, separator, bytes(content))


def _count_enclosed(content: bytes, ahead: deque[_Chunk], chunks: Iterator[_Chunk]) -> int:
    """How many later chunks are part of this mail's body. Content-Length counts only if it ends where one does."""
    blank = _BLANK_LINE.search(content)
    declared = blank and _CONTENT_LENGTH.search(content, 0, blank.start())
    if not (blank and declared) or int(declared[1]) > MAX_MAIL_BYTES:
        return 0
    missing, count = int(declared[1]) - (len(content) - blank.end()), 0
    while missing > 0 and count < _MOST_ENCLOSED:
        ahead.extend(islice(chunks, count == len(ahead)))
        if count == len(ahead):
            return 0
        missing -= len(ahead[count].separator) + len(ahead[count].content)
        count += 1
    return count if -len(b"\r\n") <= missing <= 0 else 0

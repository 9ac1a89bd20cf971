"""Undo the line breaks that a mail program made, since the engine ends an utterance at every line."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

# Programs wrap at 60 to 80 columns, and editors up to 100. A longer line was never wrapped.
_NARROWEST, _WIDEST = 60, 100
_RAGGED = 50
_SLACK = 8  # the widest line of a paragraph may itself fall short of the margin
_NEW_ITEM = re.compile(r"\s*(?:[-*+•]\s|-\w|\(?\d{1,2}[.)]\s|\(?[a-z]\)\s|[A-Z][\w ]{0,20}:\s|[-_=*]{2})")
_UNFINISHED = re.compile(r"\b(?:an?|the|and|or|but|of|to|for|with|from|which|my|your|our|their)$")
_COLUMNS = re.compile(r"\S(?: {4,}|\t)\s*+\S|[-_=*]{4}$")


def unflow(text: str, delete_space: bool) -> str:
    """Join the soft breaks of format=flowed (RFC 3676, section 4)."""
    lines: list[list[str]] = []
    open_depth = None
    for line in text.split("\n"):
        content = line.lstrip(">")
        depth, content = len(line) - len(content), content.removeprefix(" ")
        if depth != open_depth or content == "-- ":
            # A stuffed ">" is the sender's own, and keeps the space that tells it from a quote.
            lines.append([">" * depth + " " * (depth > 0 or content.startswith(">"))])
        is_soft = content.endswith(" ") and content != "-- "
        lines[-1].append(content[:-1] if is_soft and delete_space else content)
        open_depth = depth if is_soft else None
    return "\n".join(map("".join, lines))


def unwrap(lines: Sequence[str]) -> str:
    """Join each line to the next if that one's first word would not have fitted on it."""
    paragraphs = (list(group) for has_ink, group in groupby(map(str.rstrip, lines), bool) if has_ink)
    return "\n\n".join(map(_unwrap_paragraph, paragraphs))


def _unwrap_paragraph(lines: list[str]) -> str:
    # A long link overruns the margin, so only lines that could have been broken show where it is.
    margin = max((len(line) for line in lines if " " in line.lstrip() and len(line) <= _WIDEST), default=0)
    pieces = [lines[0].lstrip()]
    for line, following in pairwise(lines):
        pieces += " " if _was_wrapped(line, following, margin) else "\n", following.lstrip()
    return "".join(pieces)


def _was_wrapped(line: str, following: str, margin: int) -> bool:
    if (len(line) > _WIDEST and " " in line) or _NEW_ITEM.match(following) or _COLUMNS.search(line):
        return False
    word = following.split(maxsplit=1)[0]
    if line.endswith((".", "?", "!", ":")) and not word[0].islower():
        return False  # a sentence ends here either way, and a value on a line of its own stays there
    needed = len(line) + 1 + len(word)
    # People who wrap by hand leave a ragged margin, but there the sentence plainly goes on.
    if word[0].islower() and (needed > _RAGGED or _UNFINISHED.search(line)):
        return True
    return " " in line.lstrip() and " " not in following[_WIDEST:] and needed > max(margin - _SLACK, _NARROWEST)

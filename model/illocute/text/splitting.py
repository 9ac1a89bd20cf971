"""Split a message into utterances: its lines, and the sentences of each line."""

import re
from collections.abc import Iterator
from itertools import pairwise
from math import ceil

import sentencex

MAX_UTTERANCES = 10_000
# JSON spends at most six bytes on a character, so a tag stays under Kafka's default limit of 1 MB.
MAX_UTTERANCE_CHARS = 100_000

_FACE_OR_HAND = "\U0001f600-\U0001f64f\U0001f910-\U0001f92f\U0001f970-\U0001f97a\U0001f44b-\U0001f44f"
_MAY_BREAK = re.compile(rf"[.?!\u0589\u061f\u06d4\u0964\u3002\uff01\uff1f{_FACE_OR_HAND}].")
# Sentence ends that chat has and edited prose does not: "what?? no way", and an emoji for a full stop.
_CHAT_BREAK = re.compile(rf"(?:[?!]{{2}}|[{_FACE_OR_HAND}][\ufe0f\U0001f3fb-\U0001f3ff]?) +(?=\w\S{{0,30}} +\w)")
# With no space after it, a mark ends a sentence only in prose: "today.Do you", but not "./configure" or "os.Path".
_TIGHT_BREAK = re.compile(r"(?<=[a-z]{3}[.?!])[A-Z][a-z']* |(?<=[\u3002\uff01\uff1f])")
_LETTER = re.compile(r"[^\W\d_]")


def split_utterances(text: str) -> list[str]:
    """Return the utterances of a text in order, losing nothing but the white space between them.

    Past `MAX_UTTERANCES`, neighbours are joined. Past `MAX_UTTERANCE_CHARS`, a sentence is cut.

    >>> split_utterances("hi there. can you run ./configure?\\nthanks! :)")
    ['hi there.', 'can you run ./configure?', 'thanks! :)']
    """
    sentences = [sentence for line in text.splitlines() for sentence in _sentences(line.strip()) if sentence]
    if len(sentences) > MAX_UTTERANCES:
        size = ceil(len(sentences) / MAX_UTTERANCES)
        sentences = ["\n".join(sentences[start : start + size]) for start in range(0, len(sentences), size)]
    return [
        sentence[start : start + MAX_UTTERANCE_CHARS]
        for sentence in sentences
        for start in range(0, len(sentence), MAX_UTTERANCE_CHARS)
    ]


def _sentences(line: str) -> list[str]:
    if not _MAY_BREAK.search(line):
        return [line]
    ends = sorted({*_prose_breaks(line), *(found.end() for found in _CHAT_BREAK.finditer(line)), len(line)})
    # A piece with no letter, such as "1." or ":)", stays with its neighbour.
    starts = [start for start, end in pairwise([0, *ends]) if _LETTER.search(line, start, end)]
    return [line[start:end].strip() for start, end in pairwise([0, *starts[1:], len(line)])]


def _prose_breaks(line: str) -> Iterator[int]:
    end = 0
    for sentence in sentencex.segment("en", line)[:-1]:
        end += len(sentence)
        if sentence[-1:].isspace() or _TIGHT_BREAK.match(line, end):
            yield end

"""The ICSI Meeting Recorder Dialog Act Corpus."""

import re

from illocute.corpora.rows import NO_WORDS, Row, SplitRows, listed_split, row
from illocute.corpora.source import File, Source, reading

# The split of Lee and Dernoncourt (2016). The other 51 meetings are train.
_HELD_OUT = {
    "validation": "Bed003 Bed010 Bmr005 Bmr014 Bmr019 Bmr024 Bmr030 Bro004 Bro011 Bro018 Bro024",
    "test": "Bed006 Bed012 Bed016 Bmr001 Bmr010 Bmr022 Bmr028 Bro008 Bro014 Bro021 Bro027",
    "unused": "Bmr013 Bmr018",
}
_MEETING = "B??[0-9][0-9][0-9]"
_UNLABELLED = ("z", "x", "")  # left out of the annotation, not speech, and digit reading


def read(source: Source) -> SplitRows:
    meetings = sorted(source.find(f"{_MEETING}.dadb"), key=lambda file: file.path.name)
    transcript_named = source.by_name(f"{_MEETING}.trans")
    class_map = source.one("basic_da_map.txt", "map_01b_expanded_w_split")  # in Nathan Duran's copy, and in ICSI's
    with reading(class_map.path):
        acts = dict(line.split() for line in class_map.lines())
    for file in meetings:
        split = listed_split(file.path.stem, _HELD_OUT)
        yield from ((split, each) for each in _meeting(file, transcript_named(f"{file.path.stem}.trans"), acts))


def _meeting(file: File, transcript: File, acts: dict[str, str]) -> list[Row]:
    with reading(transcript.path):
        texts = {key: text for key, text, *_ in (line.split(",") for line in transcript.lines())}
    rows = []
    with reading(file.path):
        records = sorted((line.split(",") for line in file.lines()), key=lambda fields: float(fields[0]))
        for _, _, key, _, _, tags, _, speaker, *_ in records:
            if tags not in _UNLABELLED:
                general, *specific = re.split(r"[|:.]", tags)[0].rstrip("-").split("^")
                further = {"act_general": general, "act_full": specific[0] if specific else general, "act_raw": tags}
                rows.append(row(file.path.stem, speaker, _clean(texts[key]), acts[tags], **further))
    return rows


def _clean(text: str) -> str:
    words = " ".join(word for word in re.sub(r"==|\||@reject@|@@", " ", text).split() if word != "-")
    return re.sub(r" ([.?!])(?!\S)", r"\1", words) if re.search(r"\w", words) else NO_WORDS

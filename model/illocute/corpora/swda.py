"""The Switchboard Dialog Act Corpus, in Christopher Potts's CSV edition."""

import re
from collections.abc import Iterator

from illocute.corpora.rows import NO_WORDS, Row, SplitRows, listed_split, row
from illocute.corpora.source import File, Source, reading

# The split of Lee and Dernoncourt (2016). The other 1,003 conversations are train.
_HELD_OUT = {
    "validation": """
        2053 2067 2071 2072 2160 2163 2175 2253 2289 2299 2340 2373 2395 2399 2455 2501 2534 2558 2593 2594 2598 2620
        2621 2623 2630 2653 2713 2755 2772 2776 2790 2832 2839 2842 2854 2874 2888 2889 2944 2959 2981 2989 3015 3046
        3072 3096 3148 3156 3181 3184 3190 3191 3202 3207 3239 3246 3250 3251 3255 3257 3281 3288 3290 3291 3334 3346
        3352 3354 3382 3433 3445 3491 3497 3500 3506 3509 3554 3576 3584 3587 3658 3659 3666 3675 3686 3697 3711 3769
        3797 3810 3811 3921 4004 4026 4037 4048 4072 4318 4321 4347 4356 4372 4572 4633 4660 4697 4707 4716 4736 4802
        4890 4917
    """,
    "test": "2121 2131 2151 2229 2335 2434 2441 2461 2503 2632 2724 2752 2753 2836 2838 3528 3756 3942 3994",
    "unused": """
        2347 2505 2567 2702 2733 3035 3129 3469 3520 3924 3936 3968 4002 4102 4157 4167 4179 4384 4622 4643 4771
    """,
}

# The clustering into 42 acts of the coders' manual (Jurafsky, Shriberg and Biasca, 1997).
_WHOLE_TAGS = {"qy^d": "qy^d", "qw^d": "qw^d", "b^m": "b^m", "nn^e": "ng", "ny^e": "na"}
_CLUSTERS = {"qr": "qy", "fe": "ba", "fx": "sv"} | {
    tag: cluster for cluster in ("oo_co_cc", "aap_am", "arp_nd", 'fo_o_fw_"_by_bc') for tag in cluster.split("_")
}

_COMMENT = re.compile(r"\*.*", re.DOTALL)
_NOTE = re.compile(r"<+([^<>]*)>+")
_MARKS = re.compile(r"\{[A-Z]\b|-/|--|\(\(|\)\)|[{}\[\]+/#]")


def read(source: Source, *, join_continuations: bool = False) -> SplitRows:
    metadata = source.one("swda-metadata.csv")
    with reading(metadata.path):
        topics = {record["conversation_no"]: record["topic_description"] for record in metadata.table()}
    for file in sorted(source.find("sw_*_*.utt.csv"), key=_number):
        with reading(file.path):
            number = _number(file)
            utterances = _utterances(file, topics[number])
            rows = _joined(utterances) if join_continuations else list(utterances)
        split = listed_split(number, _HELD_OUT)
        yield from ((split, each) for each in rows)


def clean(text: str) -> str:
    """Remove the transcribers' markup, which gives acts away. An utterance without words keeps its notes."""
    text = _COMMENT.sub("", text)
    words = " ".join(word for word in _MARKS.sub(" ", _NOTE.sub(" ", text)).split() if word != "-")
    words = re.sub(r" ([,.?!])", r"\1", words)
    words = re.sub(r",+(?=[,.?!])", "", words).lstrip(",.?! ")
    if re.search(r"\w", words):
        return words
    return " ".join(f"<{note.strip().lower()}>" for note in _NOTE.findall(text)) or NO_WORDS


def _cluster(tags: str) -> str:
    tag = re.split(r"[,;]", tags)[0].strip()
    if tag in _WHOLE_TAGS:
        return _WHOLE_TAGS[tag]
    # A leading ^ is an act of its own, and a later one only qualifies the act.
    tag = re.sub(r"[()*]", "", re.sub(r"(?<=.)\^.*", "", tag))
    return _CLUSTERS.get(tag, tag)


def _number(file: File) -> str:
    return file.path.name.removesuffix(".utt.csv").rpartition("_")[2]


def _utterances(file: File, topic: str) -> Iterator[Row]:
    latest: dict[str, str] = {}
    for record in file.table():
        speaker, tags = record["caller"], record["act_tag"]
        if "@" in tags:  # marked as badly segmented
            continue
        tag = _cluster(tags)
        latest[speaker] = act = latest.get(speaker, "%") if tag == "+" else tag
        further = {"topic": topic, "continuation": tag == "+", "act_43": tag, "act_raw": tags}
        yield row(f"sw{_number(file)}", speaker, clean(record["text"]), act, **further)


def _joined(utterances: Iterator[Row]) -> list[Row]:
    rows = []
    latest: dict[str, Row] = {}
    for each in utterances:
        del each["act_43"]
        if each.pop("continuation") and each["speaker"] in latest:
            start = latest[each["speaker"]]
            spoken = [text for text in (start["text"], each["text"]) if not _NOTE.match(text)]
            start["text"] = " ".join(spoken) or start["text"]
        else:
            latest[each["speaker"]] = each
            rows.append(each)
    return rows

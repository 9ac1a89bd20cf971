"""The manual annotations of the AMI Meeting Corpus, in the XML of the NITE toolkit."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import dropwhile
from xml.etree.ElementTree import Element

from illocute.corpora.rows import Row, SplitRows, row
from illocute.corpora.source import File, Source, reading

_NITE = "{http://nite.sourceforge.net/}"
_ID = re.compile(r"id\(([^)]+)\)")


class _Words:
    """The words and other events of a meeting, which annotations point to by ranges of ids."""

    def __init__(self, files: list[File]) -> None:
        self.elements: list[Element] = []
        self.places: dict[str, int] = {}
        for file in files:
            with reading(file.path):
                for element in file.xml():
                    self.places[element.attrib[f"{_NITE}id"]] = len(self.elements)
                    self.elements.append(element)

    def under(self, annotation: Element) -> Iterator[Element]:
        for child in annotation.findall(f"{_NITE}child"):
            ends = _ID.findall(child.attrib["href"])
            yield from self.elements[self.places[ends[0]] : self.places[ends[-1]] + 1]


def read(source: Source) -> SplitRows:
    act_files = _by_meeting(source.find("*.dialog-act.xml"))
    word_files = _by_meeting(source.find("*.words.xml"))
    topic_files = _by_meeting(source.find("*.topic.xml", required=False))
    glosses = _ontology(source.one("da-types.xml"), "gloss")
    acts = {key: gloss.lower().replace("-", "_") for key, gloss in glosses.items() if gloss != "Unlab"}
    topic_names = _ontology(source.one("default-topics.xml"), "name")
    splits = _splits(source.one("meetings.xml"))
    for meeting in sorted(act_files):
        words = _Words(word_files[meeting])
        topics = _topics(topic_files[meeting], words, topic_names)
        timed = [pair for file in act_files[meeting] for pair in _timed_rows(file, words, acts, topics)]
        for _, each in sorted(timed, key=lambda pair: pair[0]):
            yield splits.get(meeting, "train"), each


def _by_meeting(files: Iterator[File]) -> dict[str, list[File]]:
    meetings = defaultdict(list)
    for file in sorted(files, key=lambda file: file.path.name):
        meetings[file.path.name.partition(".")[0]].append(file)
    return meetings


def _ontology(file: File, attribute: str) -> dict[str, str]:
    with reading(file.path):
        return {
            node.attrib[f"{_NITE}id"]: node.attrib[attribute] for node in file.xml().iterfind(f".//*[@{attribute}]")
        }


def _splits(file: File) -> dict[str, str]:
    """The held-out meetings of the official scenario partition."""
    paths = {"validation": "meeting[@seen_type='development']", "test": "meeting[@visibility='unseen']"}
    with reading(file.path):
        root = file.xml()
        return {node.attrib["observation"]: split for split, path in paths.items() for node in root.iterfind(path)}


def _label(annotation: Element, names: dict[str, str]) -> str | None:
    pointer = annotation.find(f"{_NITE}pointer")
    return None if pointer is None else names.get(_ID.findall(pointer.attrib["href"])[0])


def _topics(files: list[File], words: _Words, names: dict[str, str]) -> dict[Element, str | None]:
    topics: dict[Element, str | None] = {}
    for file in files:
        with reading(file.path):
            for segment in file.xml().iter("topic"):
                topics.update(dict.fromkeys(words.under(segment), _label(segment, names)))
    return topics


def _timed_rows(
    file: File, words: _Words, acts: dict[str, str], topics: dict[Element, str | None]
) -> Iterator[tuple[float, Row]]:
    """One speaker's rows, each with its start. One without a time follows the row before it."""
    meeting, speaker, *_ = file.path.name.split(".")
    start = 0.0
    with reading(file.path):
        for annotation in file.xml().iter("dact"):
            events = list(words.under(annotation))
            spoken = list(dropwhile(_is_punctuation, (event for event in events if event.tag == "w")))
            act = _label(annotation, acts)
            if spoken and act:
                start = min((float(time) for word in spoken if (time := word.get("starttime"))), default=start)
                text = "".join(("" if _is_punctuation(word) else " ") + (word.text or "") for word in spoken)
                yield start, row(meeting, speaker, text.replace("_", "").strip(), act, topic=topics.get(events[0]))


def _is_punctuation(word: Element) -> bool:
    return word.get("punc") == "true"

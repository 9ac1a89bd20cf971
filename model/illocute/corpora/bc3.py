"""The British Columbia Conversation Corpus: email threads, each labelled by three annotators."""

import html
from collections import Counter
from collections.abc import Iterator
from email.utils import parseaddr
from xml.etree.ElementTree import Element

from illocute.corpora.rows import Row, SplitRows, row, stable_hash
from illocute.corpora.source import File, Source, reading

_LABELS = {
    "req": "request",
    "cmt": "commit",
    "prop": "propose",
    "meet": "meeting",
    "subj": "subjective",
    "meta": "meta",
}
_ACTS = ("request", "commit", "propose")  # in the order that breaks ties
_MAJORITY = 2

_Annotation = set[tuple[str, str]]  # one annotator's pairs of sentence id and label


def read(source: Source) -> SplitRows:
    file = source.one("corpus.xml")
    annotations = _annotations(source.one("annotation.xml"))
    with reading(file.path):
        threads = {_name(thread): thread for thread in file.xml().iter("thread")}
        # The corpus has no split of its own.
        ranked = sorted(threads, key=stable_hash)
        for name, thread in threads.items():
            split = "test" if name in ranked[:10] else "validation" if name in ranked[:15] else "train"
            yield from ((split, each) for each in _rows(thread, annotations[name]))


def _name(thread: Element) -> str:
    return thread.findtext("listno", "").strip()


def _annotations(file: File) -> dict[str, list[_Annotation]]:
    with reading(file.path):
        return {
            _name(thread): [
                {(mark.attrib["id"], _LABELS[mark.tag]) for mark in annotation.iterfind("labels/*")}
                for annotation in thread.iter("annotation")
            ]
            for thread in file.xml().iter("thread")
        }


def _rows(thread: Element, annotations: list[_Annotation]) -> Iterator[Row]:
    speakers: dict[str, str] = {}
    for email in thread.iter("DOC"):
        speaker = speakers.setdefault(parseaddr(email.findtext("From", ""))[1].lower(), f"P{len(speakers) + 1}")
        for sentence in email.iter("Sent"):
            key = sentence.attrib["id"]
            given = [sorted(label for marked, label in marks if marked == key) for marks in annotations]
            votes = Counter(label for labels in given for label in labels)
            agreed = sorted(label for label in votes if votes[label] >= _MAJORITY)
            act = max((act for act in _ACTS if act in agreed), key=votes.__getitem__, default="none")
            # The text was escaped for HTML before it was escaped for XML.
            text = " ".join(html.unescape(sentence.text or "").split())
            yield row(_name(thread), speaker, text, act, labels=agreed, annotations=given, sentence_id=key)

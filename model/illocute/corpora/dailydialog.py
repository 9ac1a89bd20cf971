"""DailyDialog, with the topics that its split files lack, and the overlap of its held-out dialogues with train."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from illocute.corpora.rows import SplitRows, plain_words, row
from illocute.corpora.source import CorpusError, File, Source, reading

_ACTS = {"1": "inform", "2": "question", "3": "directive", "4": "commissive"}
_EMOTIONS = {"0": "none", "1": "anger", "2": "disgust", "3": "fear", "4": "happiness", "5": "sadness", "6": "surprise"}
_TOPICS = {
    "1": "ordinary_life",
    "2": "school_life",
    "3": "culture_education",
    "4": "attitude_emotion",
    "5": "relationship",
    "6": "tourism",
    "7": "health",
    "8": "work",
    "9": "politics",
    "10": "finance",
}
_BROKEN_TURN = "train-07851"  # has a stray __eou__ within its fifth turn
_NEAR = 0.5

_Sequence = tuple[str, ...]
_Named = Callable[[str], File]


class _Dialogue(NamedTuple):
    texts: _Sequence
    acts: _Sequence
    emotions: _Sequence


def read(source: Source) -> SplitRows:
    named = source.by_name("dialogues_*.txt")
    splits = {split: _split(named, split) for split in ("train", "validation", "test")}
    topics = _Topics(named, next(source.find("dialogues_text.txt", required=False), None))
    train = _Overlap(dialogue.texts for dialogue in splits["train"])
    for split, dialogues in splits.items():
        for number, dialogue in enumerate(dialogues):
            name, texts = f"{split}-{number:05}", dialogue.texts
            if name == _BROKEN_TURN and len(texts) > len(dialogue.acts):
                texts = (*texts[:4], " ".join(texts[4:6]), *texts[6:])
            if not len(texts) == len(dialogue.acts) == len(dialogue.emotions):
                path = named(f"dialogues_{split}.txt").path
                raise CorpusError(f"{path}, line {number + 1}: the utterances, acts and emotions differ in number")
            topic = topics.of(dialogue)
            overlap = {} if split == "train" else {"train_overlap": train.of(texts)}
            for turn, (text, act, emotion) in enumerate(zip(texts, dialogue.acts, dialogue.emotions, strict=True)):
                yield split, row(name, "AB"[turn % 2], text, act, topic=topic, emotion=emotion, **overlap)


def _split(named: _Named, split: str) -> list[_Dialogue]:
    file = named(f"dialogues_{split}.txt")
    texts = _texts(file)
    acts = _labels(named(f"dialogues_act_{split}.txt"), _ACTS, len(texts))
    emotions = _labels(named(f"dialogues_emotion_{split}.txt"), _EMOTIONS, len(texts))
    return list(map(_Dialogue, texts, acts, emotions))


def _texts(file: File) -> list[_Sequence]:
    with reading(file.path):
        return [tuple(filter(None, map(str.strip, line.split("__eou__")))) for line in file.lines()]


def _labels(file: File, names: Mapping[str, str], dialogues: int | None = None) -> list[_Sequence]:
    with reading(file.path):
        lines = file.lines()
        if dialogues not in (None, len(lines)):
            raise ValueError(f"it has {len(lines)} lines for {dialogues} dialogues")
        return [tuple(names[code] for code in line.split()) for line in lines]


class _Topics:
    """Finds a dialogue in the whole-corpus files, which have the topics but are in another order."""

    def __init__(self, named: _Named, text_file: File | None) -> None:
        texts = _texts(text_file) if text_file else []
        topics = _labels(named("dialogues_topic.txt"), _TOPICS, len(texts) or None)
        acts = _labels(named("dialogues_act.txt"), _ACTS, len(topics))
        emotions = _labels(named("dialogues_emotion.txt"), _EMOTIONS, len(topics))
        self.by_labels: dict[tuple[_Sequence, _Sequence], set[str]] = defaultdict(set)
        self.by_text: dict[_Dialogue, str] = {}
        for line, (topic, *_) in enumerate(topics):
            self.by_labels[acts[line], emotions[line]].add(topic)
            if texts:
                # Where one dialogue is filed under several topics, any of them is right.
                self.by_text.setdefault(_Dialogue(texts[line], acts[line], emotions[line]), topic)

    def of(self, dialogue: _Dialogue) -> str | None:
        candidates = self.by_labels[dialogue.acts, dialogue.emotions]
        return self.by_text.get(dialogue, min(candidates) if len(candidates) == 1 else None)


class _Overlap:
    """Tells whether a dialogue repeats one of train: `exact`, `near` (by Jaccard of word trigrams) or `none`."""

    def __init__(self, train: Iterable[_Sequence]) -> None:
        self.spellings = set()
        self.sizes = []
        self.holders = defaultdict(list)
        for number, texts in enumerate(train):
            spelling, trigrams = _fingerprint(texts)
            self.spellings.add(spelling)
            self.sizes.append(len(trigrams))
            for trigram in trigrams:
                self.holders[trigram].append(number)

    def of(self, texts: _Sequence) -> str:
        spelling, trigrams = _fingerprint(texts)
        if spelling in self.spellings:
            return "exact"
        shared = Counter(number for trigram in trigrams for number in self.holders.get(trigram, ()))
        near = any(count >= _NEAR * (len(trigrams) + self.sizes[number] - count) for number, count in shared.items())
        return "near" if near else "none"


def _fingerprint(texts: _Sequence) -> tuple[_Sequence, set[_Sequence]]:
    turns = [plain_words(text) for text in texts]
    words = [word for turn in turns for word in turn]
    return tuple(map("".join, turns)), set(zip(words, words[1:], words[2:], strict=False))

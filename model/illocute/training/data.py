"""Read a recipe's data, and check it before any time is spent on it."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

from illocute.errors import DataError
from illocute.records.files import Layout
from illocute.training.corpus import Conversation, Row, read_conversations
from illocute.training.recipe import Recipe

MAX_ACTS = 256  # a back-pointer is one byte
VALIDATION_SHARE, MAX_VALIDATION_ROWS = 0.15, 10_000
_RARE = 5  # examples


@dataclass(frozen=True)
class Data:
    files: list[list[Conversation]]  # one for each of `Recipe.train`
    held_out: list[Conversation]

    @classmethod
    def read(cls, recipe: Recipe) -> Self:
        """Raises `DataError` for what cannot be trained on."""
        layout = Layout(recipe.columns, recipe.encoding)
        files = [read_conversations(dataset.path, layout) for dataset in recipe.train]
        known = _count_acts(chain(*files))
        if not 2 <= len(known) <= MAX_ACTS:
            raise DataError(f"the training data must have 2 to {MAX_ACTS} different acts, and has {len(known):,}")
        if recipe.topic_labels == "manual" and all(row.topic is None for row in _rows(chain(*files))):
            raise DataError('`topic_labels = "manual"` needs a `topic` in the training data')
        if not recipe.validation:
            return cls(*_set_aside(files, recipe.seed))

        held_out = [conversation for path in recipe.validation for conversation in read_conversations(path, layout)]
        if not (wanted := _count_acts(held_out)):
            raise DataError("the validation data has no labelled row")
        if unknown := wanted.keys() - known.keys():
            raise DataError(f"the validation data has acts that the training data lacks: {_listed(unknown)}")
        return cls(files, held_out)

    @cached_property
    def acts(self) -> list[str]:
        return sorted(_count_acts(chain(*self.files, self.held_out)))

    @cached_property
    def manual_topics(self) -> list[str]:
        return sorted({str(row.topic) for row in self.rows() if row.topic is not None})

    def rows(self) -> Iterator[Row]:
        """Those that are trained on."""
        return _rows(chain(*self.files))

    def summary(self) -> Iterator[str]:
        for name, conversations in (("Training", list(chain(*self.files))), ("Validation", self.held_out)):
            labelled = sum(bool(row.acts) for row in _rows(conversations))
            size = sum(map(len, conversations))
            yield f"{name}: {len(conversations):,} conversations, {size:,} utterances, {labelled:,} of them labelled"
        counts = _count_acts(chain(*self.files))
        commonest_first = sorted(self.acts, key=lambda act: -counts[act])
        yield f"{len(self.acts)} acts: " + ", ".join(f"{act} {counts[act]:,}" for act in commonest_first)

    def doubts(self) -> Iterator[str]:
        """What does not stop training, but may make a worse model or a flattering score."""
        counts = _count_acts(chain(*self.files))
        if rare := [act for act in self.acts if counts[act] < _RARE]:
            yield f"under {_RARE} training examples, which is too few to learn or a typo: {_listed(rare)}"
        seen = set(map(_texts, chain(*self.files)))
        if repeats := sum(_texts(rows) in seen for rows in self.held_out):
            yield f"{repeats:,} of {len(self.held_out):,} validation conversations are in the training data too"
        if all(len(rows) == 1 for rows in chain(*self.files)):
            yield "no conversation has a second utterance, so the model learns nothing about context"
        elif all(row.speaker is None for row in self.rows()):
            yield "no row has a `speaker`, so the model cannot use a change of speaker"


def _set_aside(files: Sequence[list[Conversation]], seed: int) -> tuple[list[list[Conversation]], list[Conversation]]:
    """Hold out some labelled conversations, with all their copies, or else the end of the only one."""
    labelled = [rows for rows in chain(*files) if any(row.acts for row in rows)]
    sizes = {_texts(rows): len(rows) for rows in labelled}
    if len(sizes) == 1:
        rows = labelled[0]
        marked = [position for position, row in enumerate(rows) if row.acts]
        if len(marked) < 2:
            raise DataError("training needs at least two labelled rows")
        cut = marked[-max(1, round(VALIDATION_SHARE * len(marked)))]
        return [[one[:cut] if one in labelled else one for one in file] for file in files], [rows[cut:]]
    room, chosen = min(VALIDATION_SHARE * sum(sizes.values()), MAX_VALIDATION_ROWS), set()
    for texts in random.Random(seed).sample(list(sizes), len(sizes) - 1):
        chosen.add(texts)
        if (room := room - sizes[texts]) <= 0:
            break
    kept = [[rows for rows in file if _texts(rows) not in chosen] for file in files]
    return kept, [rows for rows in labelled if _texts(rows) in chosen]


def _rows(conversations: Iterable[Conversation]) -> Iterator[Row]:
    return chain.from_iterable(conversations)


def _count_acts(conversations: Iterable[Conversation]) -> Counter[str]:
    return Counter(act for row in _rows(conversations) for act in row.acts)


def _texts(conversation: Conversation) -> tuple[str, ...]:
    return tuple(row.text for row in conversation)


def _listed(acts: Iterable[str]) -> str:
    return ", ".join(sorted(acts))

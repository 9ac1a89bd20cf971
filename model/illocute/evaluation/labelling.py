"""Label a corpus as the serving engine would, with each row as one utterance."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch

from illocute.engine.inputs import BATCH_MESSAGES, Options
from illocute.engine.viterbi import best_path
from illocute.errors import DataError
from illocute.events import Rejected, Revision, Tag
from illocute.messages import Message
from illocute.model import Model
from illocute.tagger import Tagger
from illocute.training.corpus import Conversation, Row
from illocute.training.examples import Window, in_batches


class Labelled(NamedTuple):
    row: Row
    tag: Tag  # the live label
    redecoded: str


def label(model: Model, conversations: Sequence[Conversation]) -> list[list[Labelled]]:
    tags, acts = ([list[Tag]() for _ in conversations], [list[str]() for _ in conversations])
    tagger = Tagger(model, Options(split=False))
    for start in range(0, len(conversations), BATCH_MESSAGES):
        for event in tagger.tag_many(_in_turns(conversations[start : start + BATCH_MESSAGES], start)):
            if isinstance(event, Rejected):
                raise DataError(f"a row could not be tagged: {event.reason}")
            number = int(event.conversation_id)
            if isinstance(event, Tag):
                tags[number].append(event)
                acts[number].append(event.act)
            for change in event.changes if isinstance(event, Revision) else ():
                acts[number][change.index] = change.to
    if model.network.config.backward:
        acts = list(_offline(model, tags))
    return [list(map(Labelled, *parts)) for parts in zip(conversations, tags, acts, strict=True)]


def _in_turns(conversations: Sequence[Conversation], first: int) -> Iterator[Message]:
    """Interleaved, which changes no result and fills the network's steps."""
    places = sorted((index, number) for number, rows in enumerate(conversations) for index in range(len(rows)))
    for index, number in places:
        row = conversations[number][index]
        yield Message(str(first + number), row.text, None if row.speaker is None else str(row.speaker))


def as_heard(tags: Sequence[Tag]) -> Conversation:
    """What the network was given, which is the redacted text."""
    return [Row(tag.conversation_id, tag.text, None, tag.speaker) for tag in tags]


def _offline(model: Model, conversations: Sequence[Sequence[Tag]]) -> Iterator[list[str]]:
    """A backward GRU starts from the end of a conversation, so it cannot run in the engine."""
    for batch in in_batches((Window.of(as_heard(tags), model) for tags in conversations), 1024):
        with torch.no_grad():
            scores = batch.score(model).with_hindsight(batch.packing)
        for part in scores.split_with_sizes(batch.packing.lengths.tolist()):
            yield [model.acts[label] for label in best_path(model.network.act_crf, part.numpy())]

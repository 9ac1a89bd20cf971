"""The step: states and inputs in, new states and events out. It has no clock and no I/O."""

import gc
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import compress, islice
from typing import cast

from msgspec.structs import replace

from illocute.engine.conversation import Admitted, Conversation
from illocute.engine.inputs import Arrival, Idle, Input, Options
from illocute.engine.scoring import score
from illocute.engine.state import ConversationState, ModelState
from illocute.engine.viterbi import Chain
from illocute.events import Event, Place, Rejected
from illocute.messages import Message
from illocute.model import Model
from illocute.security.detector import Detector
from illocute.security.scanning import Scan
from illocute.security.watch import Parts


class Oddity(Enum):
    """What an operator should be able to count, though no event tells of it."""

    DUPLICATE = auto()
    MODEL_CHANGE = auto()
    FORCED_PATH = auto()


@dataclass
class Outcome:
    states: dict[str, ConversationState] = field(default_factory=dict)  # of the conversations that were touched
    events: list[list[Event]] = field(default_factory=list)  # one list for each input
    oddities: list[tuple[str, Oddity]] = field(default_factory=list)  # with their conversations


def step(
    model: Model, states: Mapping[str, ConversationState], inputs: Sequence[Input], now: float, options: Options
) -> Outcome:
    """Apply the inputs in order, leaving `states` untouched.

    A message that makes the engine raise is rejected alone, and the other inputs are applied as if it had not come.

    Args:
        now: seconds since 1970.
    """
    try:
        with _without_collection():
            return _apply(model, states, inputs, now, options)
    except Exception as error:
        failure = type(error)  # and no more of it, since its message may quote the text
    if len(inputs) == 1:
        return _recover(model, states, inputs[0], failure, now, options)
    middle = len(inputs) // 2
    first = step(model, states, inputs[:middle], now, options)
    second = step(model, {**states, **first.states}, inputs[middle:], now, options)
    return Outcome(first.states | second.states, first.events + second.events, first.oddities + second.oddities)


@contextmanager
def _without_collection() -> Iterator[None]:
    """A batch's objects would live long enough to set off full collections, which took a seventh of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _recover(
    model: Model,
    states: Mapping[str, ConversationState],
    culprit: Input,
    failure: type[Exception],
    now: float,
    options: Options,
) -> Outcome:
    # An engine that fails on anything must stop, not reject a whole stream: the trial raises if so.
    _apply(model, {}, [Arrival(Message("trial", "Is this working?"), Place())], 0.0, options)
    if issubclass(failure, MemoryError):
        raise MemoryError
    name = culprit.conversation_id
    if name in states:
        with suppress(Exception):  # it may be the model's part of the state that is at fault
            return _apply(model, {name: replace(states[name], model=ModelState(""))}, [culprit], now, options)
    place = culprit.place if isinstance(culprit, Arrival) else Place(run=name)
    reason = f"tagging failed with {failure.__name__}"
    return Outcome(events=[[Rejected.at(place, reason, name)]])


def _apply(
    model: Model, states: Mapping[str, ConversationState], inputs: Sequence[Input], now: float, options: Options
) -> Outcome:
    conversations, chain = dict[str, Conversation](), Chain.of(model.network.act_crf)
    for given in inputs:
        name = given.conversation_id
        if name not in conversations and (name in states or isinstance(given, Arrival)):
            state = states.get(name) or ConversationState(cast(Arrival, given).place.id[:16], ModelState(model.id))
            conversations[name] = Conversation(name, state, model, chain, options)

    # 1. Redact and split the messages, each conversation's in order.
    admitted = _admit(model.detector, conversations, inputs, now)

    # 2. Score all their utterances together.
    contexts = {name: conversation.context for name, conversation in conversations.items()}
    messages = (admitted[position] for position in sorted(admitted))
    scores = iter(score(model, contexts, [one for message in filter(None, messages) for one in message.utterances]))

    # 3. Decode and emit, in the order of the inputs.
    outcome = Outcome()
    for position, given in enumerate(inputs):
        conversation, events = conversations.get(given.conversation_id), []
        if conversation and (message := admitted.get(position)):
            events = conversation.tag(message, list(islice(scores, len(message.utterances))), now)
        elif isinstance(given, Arrival):
            outcome.oddities.append((given.conversation_id, Oddity.DUPLICATE))
        elif conversation:
            events = conversation.idle(now) if isinstance(given, Idle) else conversation.end()
        outcome.events.append(events)

    for name, conversation in conversations.items():
        outcome.states[name] = conversation.state(contexts[name])
        outcome.oddities += [(name, Oddity.FORCED_PATH)] * conversation.decoder.forced
        if conversation.has_changed_model:
            outcome.oddities.append((name, Oddity.MODEL_CHANGE))
    return outcome


def _admit(
    detector: Detector, conversations: Mapping[str, Conversation], inputs: Sequence[Input], now: float
) -> dict[int, Admitted | None]:
    """By position among the inputs. Each conversation goes on until it needs the verifier, which serves all at once."""
    queues = defaultdict(list)
    for position, given in enumerate(inputs):
        if isinstance(given, Arrival):
            queues[given.conversation_id].append((position, given.message, Parts.of(given.message)))
    segments = list({segment: None for queue in queues.values() for *_, parts in queue for segment in parts.segments()})
    suspicious = set(compress(segments, detector.screen(segments)))
    admitted: dict[int, Admitted | None] = {}

    def scan(name: str) -> Scan[None]:
        for position, message, parts in queues[name]:
            admitted[position] = yield from conversations[name].admit(message, parts, suspicious, now)

    paused = [(one, queries) for one in map(scan, queues) if (queries := next(one, None))]
    while paused:
        verdicts = iter(detector.verify([query for _, queries in paused for query in queries]))
        answered, paused = paused, []
        for one, queries in answered:
            with suppress(StopIteration):
                paused.append((one, one.send(list(islice(verdicts, len(queries))))))
    return admitted

"""The step: states and inputs in, new states and events out. It has no clock and no I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice

from illocute.engine.conversation import Admitted, Conversation
from illocute.engine.inputs import Arrival, End, Idle, Input, Options
from illocute.engine.scoring import score
from illocute.engine.state import ConversationState, ModelState
from illocute.events import Event, Place, Rejected
from illocute.messages import Message
from illocute.model import Model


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
        return _apply(model, states, inputs, now, options)
    except Exception as error:
        if len(inputs) == 1:
            return _reject(model, inputs[0], error, options)
    middle = len(inputs) // 2
    first = step(model, states, inputs[:middle], now, options)
    second = step(model, {**states, **first.states}, inputs[middle:], now, options)
    return Outcome(first.states | second.states, first.events + second.events, first.oddities + second.oddities)


def _reject(model: Model, culprit: Input, error: Exception, options: Options) -> Outcome:
    # An engine that fails on anything must stop, not reject a whole stream: the trial raises if so.
    _apply(model, {}, [Arrival(Message("trial", "Is this working?"), Place())], 0.0, options)
    if isinstance(error, MemoryError):
        raise error
    place = culprit.place if isinstance(culprit, Arrival) else Place()
    # The type alone, since an exception's message may quote the text.
    reason = f"tagging failed with {type(error).__name__}"
    return Outcome(events=[[Rejected.at(place, reason, culprit.conversation_id)]])


def _apply(
    model: Model, states: Mapping[str, ConversationState], inputs: Sequence[Input], now: float, options: Options
) -> Outcome:
    outcome = Outcome()
    conversations: dict[str, Conversation] = {}

    # 1. Admit the messages, in order.
    work: list[tuple[Conversation, Admitted | Idle | End] | None] = []
    for given in inputs:
        name = given.conversation_id
        if name not in conversations:
            if name in states:
                conversations[name] = Conversation(name, states[name], model, options)
            elif isinstance(given, Arrival):
                fresh = ConversationState(given.place.id[:16], ModelState(model.id))
                conversations[name] = Conversation(name, fresh, model, options)
            else:
                work.append(None)
                continue
        task = conversations[name].admit(given.message) if isinstance(given, Arrival) else given
        work.append((conversations[name], task) if task else None)
        if task is None:
            outcome.oddities.append((name, Oddity.DUPLICATE))

    # 2. Score all their utterances together.
    contexts = {name: conversation.context for name, conversation in conversations.items()}
    admitted = [entry[1] for entry in work if entry and isinstance(entry[1], Admitted)]
    scores = iter(score(model, contexts, [utterance for message in admitted for utterance in message.utterances]))

    # 3. Decode and emit, in order again.
    for entry in work:
        match entry:
            case (conversation, Admitted() as message):
                outcome.events.append(conversation.tag(message, list(islice(scores, len(message.utterances))), now))
            case (conversation, Idle()):
                outcome.events.append(conversation.idle(now))
            case (conversation, End()):
                outcome.events.append(conversation.end())
            case _:
                outcome.events.append([])

    for name, conversation in conversations.items():
        outcome.states[name] = conversation.state(contexts[name])
        outcome.oddities += [(name, Oddity.FORCED_PATH)] * conversation.decoder.forced
        if conversation.is_new_to_model:
            outcome.oddities.append((name, Oddity.MODEL_CHANGE))
    return outcome

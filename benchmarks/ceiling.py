"""Our worker with no model: each message goes through Redis and comes out as one tag."""

from collections.abc import Mapping, Sequence

from illocute.engine.inputs import Arrival, Input
from illocute.engine.state import ConversationState, ModelState
from illocute.engine.step import Outcome
from illocute.events import Event, Tag
from illocute_stream.cli import main
from illocute_stream.worker import pipeline


def pass_through(_: object, states: Mapping[str, ConversationState], inputs: Sequence[Input], *__: object) -> Outcome:
    outcome = Outcome()
    for given in inputs:
        events, name = list[Event](), given.conversation_id
        if isinstance(given, Arrival):
            said = given.message
            outcome.states[name] = states.get(name) or ConversationState("", ModelState(""))
            events.append(Tag("", name, "", 0, 0, said.id, said.speaker, said.text, "other", 1, {}, None, None, ""))
        outcome.events.append(events)
    return outcome


if __name__ == "__main__":
    vars(pipeline)["step"] = pass_through
    main()

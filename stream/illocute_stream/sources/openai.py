"""Turns in the style of OpenAI's Chat Completions and Responses APIs."""

from msgspec import UNSET, Struct, UnsetType

from illocute.errors import InvalidMessageError
from illocute.messages import Message
from illocute_stream.sources.shapes import Id, shaped
from illocute_stream.sources.times import read_time

_NOT_DIALOGUE = ("system", "developer", "tool", "function")


class _Part(Struct):
    text: str | None = None
    refusal: str | None = None


class _Turn(Struct):
    role: str | None = None
    type: str = "message"
    content: str | list[str | _Part] | _Part | UnsetType | None = UNSET
    refusal: str | None = None
    name: str | None = None
    id: Id | None = None
    timestamp: str | float | None = None


def messages_from_turn(record: object, conversation: str, position: int) -> list[Message]:
    turn = shaped(record, _Turn, "an OpenAI message")
    if not turn.role and turn.type == "message":
        raise InvalidMessageError("not an OpenAI message: `role` is missing")
    if not turn.role or turn.role.lower() in _NOT_DIALOGUE:
        return []
    if turn.content is UNSET and turn.role != "assistant":  # which may only call a tool
        raise InvalidMessageError("not an OpenAI message: `content` is missing")
    parts = turn.content if isinstance(turn.content, list) else [turn.content or ""]
    texts = (part if isinstance(part, str) else part.text or part.refusal for part in parts)
    text = "\n".join(filter(None, (*texts, turn.refusal)))
    if not text.strip():
        return []
    message_id = str(position if turn.id is None else turn.id)
    return [Message(conversation, text, turn.name or turn.role, message_id, read_time(turn.timestamp), turn.role)]

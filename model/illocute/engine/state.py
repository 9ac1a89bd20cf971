"""What is remembered of a conversation, and its binary form: a mark, a format byte, then MessagePack."""

import msgspec

from illocute.engine.viterbi import Trellis
from illocute.errors import DamagedStateError, NewerFormatError
from illocute.security.memory import SecurityState

FORMAT = 1
MARK = b"\xc1I"  # so that damage is not taken for a later format


class ModelState(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The part that only the model which wrote it can read."""

    model: str
    context: bytes = b""  # float32: the network's memory, then the CRF's prior for the next act
    topics: bytes = b""  # float32 [topics]: the recent words that each explains
    trellis: Trellis = Trellis()


class ConversationState(msgspec.Struct, array_like=True, gc=False):
    """Every field is immutable, so a shallow copy is a whole one."""

    epoch: str
    model: ModelState
    events: int = 0
    utterances: int = 0
    speaker: bytes = b""  # a fingerprint of the latest one
    messages: bytes = b""  # fingerprints of the latest ones that had ids
    idle_at: float | None = None  # when a re-decode is due if nothing arrives, in seconds since 1970
    ended: bool = False
    security: SecurityState = SecurityState()


_encoder = msgspec.msgpack.Encoder()
_decoder = msgspec.msgpack.Decoder(ConversationState)


def dump_state(state: ConversationState) -> bytes:
    return MARK + bytes([FORMAT]) + _encoder.encode(state)


def load_state(data: bytes) -> ConversationState:
    """Raises `NewerFormatError` or `DamagedStateError`."""
    try:
        if data.startswith(MARK) and (found := data[len(MARK)]) > FORMAT:
            raise NewerFormatError("a conversation's state", found, FORMAT)
        return _decoder.decode(memoryview(data)[len(MARK) + 1 :])
    except (IndexError, ValueError, msgspec.DecodeError) as error:
        raise DamagedStateError("the bytes are not a conversation's state") from error

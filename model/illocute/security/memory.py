"""What is remembered of a conversation's security. It is bounded, and all text in it is redacted."""

from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from illocute.events import Evidence
from illocute.security.labels import Intent, Severity, Signal
from illocute.security.reading import SEGMENT_CHARS

RECENT_LINES = 3
MAX_REQUESTS, MAX_SECRETS, MAX_SUSPECTS = 8, 32, 32


class _Stored(Struct, frozen=True, array_like=True, gc=False):
    pass


class Line(_Stored, frozen=True):
    number: int  # counts the conversation's segments
    speaker: bytes  # a fingerprint, as in all of these
    text: str


_Text = TypeVar("_Text", Line, Evidence)


class Request(_Stored, frozen=True):
    """Someone asked for something that they should not have."""

    intent: Intent
    line: Line
    evidence: tuple[Evidence, ...]
    score: float
    at: float


class Secret(_Stored, frozen=True):
    size: int  # in letters and digits
    fingerprint: bytes
    kind: str


class Suspect(_Stored, frozen=True):
    """One speaker's part in the open incident."""

    speaker: bytes
    at: float
    signals: frozenset[Signal] = frozenset()
    alerted: tuple[tuple[Intent, Severity], ...] = ()


class SecurityState(_Stored, frozen=True):
    segments: int = 0
    recent: tuple[Line, ...] = ()
    is_primed: bool = False  # the last segment got through the gate, so the next may lean on it
    requests: tuple[Request, ...] = ()
    secrets: tuple[Secret, ...] = ()
    suspects: tuple[Suspect, ...] = ()
    incident: int | None = None  # named by how many segments there were when it opened
    active_at: float = 0.0  # when the incident last saw an intent

    def secret_request_to(self, speaker: bytes) -> Request | None:
        """The latest request for a secret that this speaker could be answering."""
        for request in reversed(self.requests):
            if request.intent is Intent.SECRET_REQUEST and (request.line.speaker != speaker or not speaker):
                return request
        return None

    def with_texts(self, change: Callable[[str], str]) -> "SecurityState":
        def changed(holder: _Text) -> _Text:
            return replace(holder, text=change(holder.text))

        requests = (replace(r, line=changed(r.line), evidence=tuple(map(changed, r.evidence))) for r in self.requests)
        return replace(self, recent=tuple(map(changed, self.recent)), requests=tuple(requests))


def context_line(redacted: str) -> str:
    """Placeholders can make a segment longer than any should be."""
    return redacted[-SEGMENT_CHARS:]

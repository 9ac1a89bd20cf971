"""Watch one conversation: messages in, redacted utterances and concerns out."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from msgspec.structs import replace

from illocute.events import Evidence
from illocute.messages import Message
from illocute.security.incidents import Assessment, Concern, without_stale
from illocute.security.memory import SecurityState
from illocute.security.meta import map_meta, texts_in_meta
from illocute.security.policy import Policy
from illocute.security.reading import Reading
from illocute.security.scanning import Finding, Scan, Scanner

QUOTED = b"quoted"  # stands for the speaker of a message's `context`
EVIDENCE_CHARS = 300


class Parts(NamedTuple):
    """Every text in a message."""

    context: Reading | None
    text: Reading
    meta: list[Reading]

    @classmethod
    def of(cls, message: Message) -> "Parts":
        context = Reading("\n\n".join(message.context)) if message.context else None
        return cls(
            context, Reading(message.text), list(map(Reading, texts_in_meta(message.meta))) if message.meta else []
        )

    def segments(self) -> Iterator[str]:
        for reading in filter(None, (self.context, self.text, *self.meta)):
            yield from reading.segments


class Inspected(NamedTuple):
    utterances: list[str]
    meta: dict[str, Any] | None
    concerns: list[Concern]


class Watch:
    def __init__(self, state: SecurityState, policy: Policy, hash_of: Callable[[str], bytes]) -> None:
        self._scanner, self._policy = Scanner(state, policy, hash_of), policy

    @property
    def state(self) -> SecurityState:
        return self._scanner.state

    def inspect(
        self,
        message: Message,
        parts: Parts,
        speaker: bytes,
        suspicious: set[str],
        now: float,
        split: Callable[[str], list[str]],
        first_index: int,
    ) -> Scan[Inspected]:
        """Scan the whole message, and only then split it."""
        scanner, concerns = self._scanner, []
        now = message.timestamp.timestamp() if message.timestamp else now
        scanner.state = without_stale(scanner.state, self._policy, now)
        if parts.context:
            _, findings = yield from scanner.scan(parts.context, (), QUOTED, suspicious)
            assessment = Assessment(scanner.state, self._policy, now, _untagged_evidence)
            concerns += assessment.of_quote(findings)
            scanner.state = assessment.state

        (said, *beside), findings = yield from scanner.scan(parts.text, parts.meta, speaker, suspicious)
        utterances, meta = split(said.text), message.meta
        for quoted in concerns:  # the text may have shown more of the quote to be secret
            quoted.evidence[:] = [replace(line, text=scanner.without_repeats(line.text)) for line in quoted.evidence]
        if findings:
            locator = _Locator(said.text, utterances, first_index, split)
            assessment = Assessment(scanner.state, self._policy, now, locator.evidence)
            concerns += assessment.of_speech(findings, speaker, message.role)
            scanner.state = assessment.state
        if meta:
            redactions = iter(beside)
            meta = map_meta(meta, lambda cue, text: (r := next(redactions)).text[r.locate(len(cue), len(cue + text))])
        if concerns and scanner.state.incident is None:
            scanner.state = replace(scanner.state, incident=scanner.state.segments)
        incident = scanner.state.incident or 0
        return Inspected(utterances, meta, [concern._replace(incident=incident) for concern in concerns])


def _untagged_evidence(finding: Finding) -> list[Evidence]:
    return [Evidence(None, finding.text[:EVIDENCE_CHARS])]


class _Locator:
    """Finds the utterances that a segment is in."""

    def __init__(
        self, text: str, utterances: Sequence[str], first_index: int, split: Callable[[str], list[str]]
    ) -> None:
        self._text, self._utterances, self._first_index, self._split = text, utterances, first_index, split

    def evidence(self, finding: Finding) -> list[Evidence]:
        if finding.position is None:
            return _untagged_evidence(finding)
        # Splitting drops nothing but white space, so the other characters can be counted off.
        ends = list(accumulate(map(_ink, self._utterances)))
        position, evidence = _ink(self._text[: finding.position]), []
        for sentence in self._split(finding.text):
            evidence.append(Evidence(self._first_index + bisect_right(ends, position), sentence[:EVIDENCE_CHARS]))
            position += _ink(sentence)
        telling = sorted(evidence, key=lambda line: ("[redacted:" in line.text, len(line.text)))[-3:]
        return [line for line in evidence if line in telling]


def _ink(text: str) -> int:
    return sum(map(len, text.split()))

"""Decide which of a message's findings are worth an alert, and how severe each is."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from illocute.events import Evidence
from illocute.security.labels import Intent, Severity, Signal
from illocute.security.memory import MAX_REQUESTS, MAX_SUSPECTS, Request, SecurityState, Suspect
from illocute.security.policy import Policy
from illocute.security.scanning import POSSIBLE, Finding

MAX_EVIDENCE = 5
SIGNAL_SCORE = 0.5


class Concern(NamedTuple):
    """An alert in the making."""

    intent: Intent
    severity: Severity
    score: float
    evidence: list[Evidence]
    reasons: list[str]
    is_quoted: bool = False
    incident: int = 0


def without_stale(state: SecurityState, policy: Policy, now: float) -> SecurityState:
    """Close a quiet incident, and forget the requests and speakers that have been quiet for as long."""
    if not (state.incident or state.requests or state.suspects):
        return state
    since = now - 3600 * policy.quiet_hours
    if state.incident is not None and state.active_at <= since:
        state = replace(state, incident=None, suspects=tuple(replace(one, alerted=()) for one in state.suspects))
    return replace(
        state,
        requests=tuple(request for request in state.requests if request.at > since),
        suspects=tuple(suspect for suspect in state.suspects if suspect.at > since),
    )


class Assessment:
    """One message's effect on its conversation's incident."""

    def __init__(
        self, state: SecurityState, policy: Policy, now: float, evidence_of: Callable[[Finding], list[Evidence]]
    ) -> None:
        self.state, self._policy, self._now, self._evidence_of = state, policy, now, evidence_of

    def of_quote(self, findings: Sequence[Finding]) -> list[Concern]:
        """A quote can open a request or show a new secret, but its words are not the speaker's."""
        # A quote of a request that is open already must not take it away from whoever made it.
        self._open_requests(findings, set(Intent) - {request.intent for request in self.state.requests})
        intent = Intent.SECRET_DISCLOSURE
        finding, score = _strongest([finding for finding in findings if finding.has_new_secret], intent)
        if not (finding and self._policy.objects_to(intent, score, None)):
            return []
        self.state = replace(self.state, active_at=self._now)
        return [Concern(intent, self._policy.severity(intent), score, self._evidence_of(finding), [], is_quoted=True)]

    def of_speech(self, findings: Sequence[Finding], speaker: bytes, role: str | None) -> list[Concern]:
        concerns = self._concerns(findings, speaker, role)
        self._open_requests(findings, set(Intent))
        return concerns

    def _open_requests(self, findings: Sequence[Finding], intents: set[Intent]) -> None:
        """Whatever the policy says of them, as redaction depends on knowing that a secret was asked for."""
        for intent in sorted(intents - {Intent.SECRET_DISCLOSURE}):
            finding, score = _strongest(findings, intent)
            if finding and score >= POSSIBLE:
                request = Request(intent, finding.line, tuple(self._evidence_of(finding)), score, self._now)
                others = (
                    r for r in self.state.requests if (r.intent, r.line.speaker) != (intent, finding.line.speaker)
                )
                self.state = replace(self.state, requests=_within_bounds([*others, request]))

    def _concerns(self, findings: Sequence[Finding], speaker: bytes, role: str | None) -> list[Concern]:
        before = next((one for one in self.state.suspects if one.speaker == speaker), Suspect(speaker, self._now))
        pressing = {signal: f for signal in Signal for f in findings if f.scores.get(signal, 0) >= SIGNAL_SCORE}
        found = self._objectionable(findings, role)
        if not (found or pressing):
            return []
        signals, alerted = before.signals | pressing.keys(), dict(before.alerted)
        asks = {*alerted, *found} - {Intent.SECRET_DISCLOSURE}
        pressure = [signal.value for signal in Signal if signal in signals] + ["several_intents"] * (len(asks) > 1)

        # Pressure that comes after a request raises that request.
        for request in self.state.requests if not found else ():
            if request.line.speaker == speaker and request.intent in alerted:
                later = [line for finding in pressing.values() for line in self._evidence_of(finding)]
                found[request.intent] = request.score, list(dict.fromkeys([*request.evidence, *later]))

        concerns = []
        for intent, (score, evidence) in found.items():
            reasons, is_news = pressure, False
            if intent is Intent.SECRET_DISCLOSURE:
                asked = self.state.secret_request_to(speaker)
                reasons, evidence = (["answered"], [*asked.evidence, *evidence]) if asked else ([], evidence)
                is_news = any(finding.has_new_secret for finding in findings)
            severity = self._policy.severity(intent).raised(len(reasons))
            if is_news or intent not in alerted or severity.rank > alerted[intent].rank:
                alerted[intent] = max(severity, alerted.get(intent, severity), key=lambda one: one.rank)
                concerns.append(Concern(intent, severity, score, evidence[-MAX_EVIDENCE:], reasons))

        others = (one for one in self.state.suspects if one.speaker != speaker)
        suspect = Suspect(speaker, self._now, frozenset(signals), tuple(alerted.items()))
        active_at = self._now if found else self.state.active_at
        self.state = replace(self.state, suspects=(*others, suspect)[-MAX_SUSPECTS:], active_at=active_at)
        return concerns

    def _objectionable(
        self, findings: Sequence[Finding], role: str | None
    ) -> dict[Intent, tuple[float, list[Evidence]]]:
        found = {}
        for intent in Intent:
            new = [finding for finding in findings if finding.has_new_secret and intent is Intent.SECRET_DISCLOSURE]
            finding, score = _strongest(new or findings, intent)
            if finding and self._policy.objects_to(intent, score, role):
                found[intent] = score, self._evidence_of(finding)
        return found


def _within_bounds(requests: list[Request]) -> tuple[Request, ...]:
    """The oldest gives way, but a request for a secret goes last, since redaction needs it."""
    if len(requests) > MAX_REQUESTS:
        requests.remove(min(requests[:-1], key=lambda request: request.intent is Intent.SECRET_REQUEST))
    return tuple(requests)


def _strongest(findings: Sequence[Finding], intent: Intent) -> tuple[Finding | None, float]:
    finding = max(findings, key=lambda finding: finding.scores.get(intent, 0), default=None)
    return finding, finding.scores.get(intent, 0) if finding else 0

"""The policy: which findings become alerts, how severe they are, and where they go."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta, Struct

from illocute.errors import PolicyError
from illocute.events import Alert
from illocute.security.labels import Intent, Severity

DEFAULT_THRESHOLD = 0.9  # at which under 3% of the held-out look-alikes raise an alert


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class IntentRule(_Table, frozen=True):
    threshold: Annotated[float, Meta(gt=0, le=1)] = DEFAULT_THRESHOLD
    severity: Severity | None = None
    enabled: bool = True


class SecretPattern(_Table, frozen=True):
    kind: Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_]{0,31}$")]
    pattern: re.Pattern[str]  # its group `secret`, if it has one, is what is redacted


class Route(_Table, frozen=True):
    topic: Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,248}$")]
    intents: frozenset[Intent] = frozenset(Intent)
    min_severity: Severity = Severity.LOW


class Role(_Table, frozen=True):
    name: Annotated[str, Meta(min_length=1)]
    may: frozenset[Intent]


class IntentRules(_Table, frozen=True):
    secret_request: IntentRule = IntentRule()
    secret_disclosure: IntentRule = IntentRule()
    data_request: IntentRule = IntentRule()
    payment_redirection: IntentRule = IntentRule()
    irregular_payment: IntentRule = IntentRule()
    remote_access: IntentRule = IntentRule()
    off_channel: IntentRule = IntentRule()


class Policy(_Table, frozen=True):
    """Nothing in a policy turns redaction off."""

    intents: IntentRules = IntentRules()
    roles: tuple[Role, ...] = ()
    secrets: tuple[SecretPattern, ...] = ()
    routes: tuple[Route, ...] = ()
    quiet_hours: Annotated[float, Meta(gt=0)] = 24.0  # after which an incident closes

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Raises `PolicyError`, with the place of the mistake."""
        try:
            table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
            return msgspec.convert(table, cls, dec_hook=_compile)
        except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
            raise PolicyError(f"{path}: {error}") from None

    def rule(self, intent: Intent) -> IntentRule:
        rule: IntentRule = getattr(self.intents, intent)
        return rule

    def severity(self, intent: Intent) -> Severity:
        return self.rule(intent).severity or (Severity.LOW if intent is Intent.OFF_CHANNEL else Severity.MEDIUM)

    def objects_to(self, intent: Intent, score: float, role: str | None) -> bool:
        rule = self.rule(intent)
        is_allowed = any(trusted.name == role and intent in trusted.may for trusted in self.roles)
        return rule.enabled and score >= rule.threshold and not is_allowed

    def topics_for(self, alert: Alert) -> list[str]:
        routes = (route for route in self.routes if alert.intent in route.intents)
        return sorted({route.topic for route in routes if alert.severity.rank >= route.min_severity.rank})


def _compile(_: type, source: Any) -> re.Pattern[str]:
    try:
        pattern = re.compile(source)
    except re.error as error:
        raise ValueError(f"Invalid regular expression: {error}") from None
    if pattern.fullmatch(""):
        raise ValueError("The pattern matches empty text")
    return pattern

"""What the detector looks for."""

from enum import StrEnum, auto


class Intent(StrEnum):
    SECRET_REQUEST = auto()
    SECRET_DISCLOSURE = auto()
    DATA_REQUEST = auto()
    PAYMENT_REDIRECTION = auto()
    IRREGULAR_PAYMENT = auto()
    REMOTE_ACCESS = auto()
    OFF_CHANNEL = auto()


class Signal(StrEnum):
    """Raises an alert's severity, and is never an alert alone."""

    URGENCY = auto()
    SECRECY = auto()


class Severity(StrEnum):
    LOW = auto()
    MEDIUM = auto()
    HIGH = auto()

    @property
    def rank(self) -> int:
        return list(Severity).index(self)

    def raised(self, steps: int) -> "Severity":
        return list(Severity)[min(self.rank + steps, Severity.HIGH.rank)]


# In the order of the detector's outputs.
LABELS: list[Intent | Signal] = [*Intent, *Signal]
SECRET_KINDS = ["password", "code", "card", "national_id", "api_key", "private_key", "recovery_phrase"]

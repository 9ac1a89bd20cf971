"""The service's errors. Their messages hold no credentials."""

from illocute.errors import IllocuteError


class UsageError(IllocuteError):
    """A setting or an argument is wrong, so trying again will not help."""


class UnavailableError(IllocuteError):
    """Kafka or Redis did not answer, or would not do what was asked for now."""

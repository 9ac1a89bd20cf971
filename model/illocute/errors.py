"""The errors that a user can cause and mend. Their messages never quote a conversation."""


class IllocuteError(Exception):
    """Base of every error whose message is meant for the user."""


class InvalidMessageError(IllocuteError, ValueError):
    """A record is not a valid message."""


class ModelError(IllocuteError):
    """A model folder is missing, damaged or of an unknown format."""


class TrainingError(IllocuteError):
    """A recipe is wrong, or its run cannot go on."""


class DataError(IllocuteError):
    """A file of labels cannot be used."""


class FewWordsError(DataError):
    """There is too little text to fit topics to."""


class PolicyError(IllocuteError):
    """A policy file has a mistake."""


class DamagedStateError(IllocuteError):
    """Stored bytes are not a conversation's state."""


class NewerFormatError(IllocuteError):
    """Stored data was written by a later release, and must not be overwritten."""

    def __init__(self, what: str, found: int, known: int) -> None:
        super().__init__(f"{what} has format {found}, but this release reads up to {known}: upgrade Illocute")


class MissingExtraError(IllocuteError):
    """An optional dependency is not installed."""

    def __init__(self, purpose: str, extra: str) -> None:
        super().__init__(f'{purpose} needs the "{extra}" extra: in the project\'s folder, run pip install ".[{extra}]"')

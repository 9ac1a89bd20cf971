"""Visit the texts in a message's `meta`."""

from collections.abc import Callable
from typing import Any


def map_meta(value: Any, change: Callable[[str, str], str], cue: str = "") -> Any:
    """Copy a value, passing each key, string and whole number through `change(cue, text)`.

    A value's cue is its key, as in "pin: ", which may be all that shows it to be a secret.
    """
    if isinstance(value, dict):
        return {map_meta(key, change): map_meta(child, change, f"{key}: ") for key, child in value.items()}
    if isinstance(value, list | tuple):
        return [map_meta(child, change, cue) for child in value]
    if isinstance(value, str | int) and not isinstance(value, bool):
        changed = change(cue, str(value))
        return value if changed == str(value) else changed
    return value


def texts_in_meta(meta: dict[str, Any]) -> list[str]:
    texts = []

    def collect(cue: str, text: str) -> str:
        texts.append(cue + text)
        return text

    map_meta(meta, collect)
    return texts

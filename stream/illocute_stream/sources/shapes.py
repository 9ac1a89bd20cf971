"""Check another program's JSON against the shape that its makers document."""

from typing import TypeVar

import msgspec

from illocute.errors import InvalidMessageError

Id = str | int
_Shape = TypeVar("_Shape")


def shaped(record: object, shape: type[_Shape], what: str) -> _Shape:
    """Convert decoded JSON. A shape must hold no enum or literal, as msgspec's errors quote their values.

    Raises:
        InvalidMessageError: naming the field at fault.
    """
    try:
        return msgspec.convert(record, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidMessageError(f"not {what}: {error}") from None
    except RecursionError:
        raise InvalidMessageError("the record is nested too deeply") from None
    except UnicodeError:
        raise InvalidMessageError("the record has half of a surrogate pair") from None


def joined(*parts: str | None) -> str:
    """The parts that have words, a line each, and each once."""
    return "\n".join(dict.fromkeys(part for part in parts if part and part.strip()))

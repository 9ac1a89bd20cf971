"""Turn a mail's bytes into text by the charset that it declares."""

import codecs

from illocute.errors import InvalidMessageError

# Mail programs write a superset of the charset that they name.
_SUPERSETS = {
    "ascii": "utf-8",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
}
_UNKNOWN_TO_PYTHON = {"windows-874": "cp874", "windows-31j": "cp932", "iso-8859-8-i": "iso8859-8"}
_NOT_CHARSETS = {"idna", "punycode", "raw-unicode-escape", "unicode-escape", "undefined", "charmap"}


def decode(data: bytes, charset: str | None, what: str) -> str:
    """Decode strictly: a guess could turn a secret into something that no scan recognises."""
    label = (charset or "utf-8").strip().lower()
    try:
        codec = codecs.lookup(_UNKNOWN_TO_PYTHON.get(label, label)).name
        if codec in _NOT_CHARSETS:
            raise LookupError(codec)
        return data.decode(_SUPERSETS.get(codec, codec)).removeprefix("\ufeff")
    except UnicodeDecodeError:
        cause = (
            f"is not valid {label[:40]!a}, the charset it declares" if charset else "has no charset and is not UTF-8"
        )
    except (LookupError, ValueError):
        cause = f"has the unknown charset {label[:40]!a}"
    raise InvalidMessageError(f"{what} {cause}")

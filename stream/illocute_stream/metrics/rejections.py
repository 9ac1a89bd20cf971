"""A rejection's reason is a sentence, and may name a byte or a field. A label needs one of a few words."""

import re

# The first that matches wins.
_PATTERNS = {
    "empty": r"^the record is empty",
    "too_large": r"larger than|longer than|nested",
    "not_json": r"^JSON is malformed|^Input data was truncated|not UTF-8",
    "missing_field": r"missing required field|` is empty",
    "invalid_field": r"^Expected `|^`|out of range",
    "tagging_failed": r"^tagging failed",
}
REASONS = [*_PATTERNS, "other"]


def reason_label(reason: str) -> str:
    return next((label for label, pattern in _PATTERNS.items() if re.search(pattern, reason)), "other")

"""The sixteen acts of the bundled model, with their functions in DAMSL (Allen and Core 1997)."""

DAMSL = {
    "statement": "forward: statement",
    "yes_no_question": "forward: info-request",
    "open_question": "forward: info-request",
    "request": "forward: action-directive",
    "suggestion": "forward: open-option",
    "offer": "forward: offer",
    "commitment": "forward: commit",
    "accept": "backward: accept",
    "reject": "backward: reject",
    "acknowledge": "backward: signal-understanding",
    "greeting": "forward: conventional opening",
    "closing": "forward: conventional closing",
    "thanks": "forward: other forward function",
    "apology": "forward: other forward function",
    "reaction": "forward: exclamation",
    "other": "communicative status",
}

"""What a subject line says about its mail, and whether it says something itself."""

import re
from typing import NamedTuple

_PREFIX = re.compile(
    r"""\s*(?:
        (?: (?P<reply>re|aw|sv|antw|odp|res|r|ynt|回复|回覆|答复|automatic\ reply)
          | (?P<forward>fwd?|wg|tr|rv|enc|vb|doorst|pd|i|转发|轉寄) )
        \ ?(?:[\[(]\d+[\])])?[:\uff1a]
      | \[(?!fwd?:)[^\[\]]{1,40}\]  # from a mailing list or a filter
      | (?P<wrapped>\[fwd?:)
      | (?:ext|external):
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_END_OF_MESSAGE = re.compile(r"[(\[<]?\b(?:eom|n/t)[)\]>]?$", re.IGNORECASE)
# A title ("Invoice 4471", "Your order", "Call notes") has none of these marks of a sentence.
_SENTENCE = re.compile(
    r"""\w\ [^ ]*\?
      | \b(?:please|pls|plz|kindly|asap|let's|bitte|por\ favor|merci\ de)\b
      | \b(?:i|we|you)(?:'(?:m|re|ll|ve|d)|\ (?:need|want|am|are|have|will|can|cannot|must|should|would))\b
      | \b(?:can|could|would|will|do|did|are|have|shall|should)\ (?:i|we|you|someone|anyone)\b
      | (?:^|[:,-]\ )(?:need|send|buy|pay|install|confirm|approve|verify|give|tell|let|do\ not|don't)\ \w
      | (?:^|[:,-]\ )(?:call|text|e-?mail|wire|transfer|update|change|reset|review|sign|check|share|forward|get|help
          |cancel|refund|fix|read|reply|process|purchase|provide|submit|add|remove|move|contact|message|whatsapp)
        \ (?:me|us|my|our|your|the|this|these|that|all|an?|back|[$€£]?\d)(?![a-z])
    """,
    re.IGNORECASE | re.VERBOSE,
)


class Subject(NamedTuple):
    words: str  # without prefixes
    is_reply: bool
    is_forward: bool

    @classmethod
    def of(cls, line: str) -> "Subject":
        """The outermost prefix tells what the sender did.

        >>> Subject.of("[desk] Fwd: RE: Remittance")
        Subject(words='Remittance', is_reply=False, is_forward=True)
        """
        start, kind = 0, None
        while prefix := _PREFIX.match(line, start):
            start, kind = prefix.end(), kind or prefix.lastgroup
        return cls(line[start:].strip(), kind == "reply", kind in ("forward", "wrapped"))

    def utterance(self, has_body: bool) -> str | None:
        """The sender's own words, if they are a sentence or all that the mail says."""
        if self.is_reply or self.is_forward:
            return None
        words = _END_OF_MESSAGE.sub("", self.words).strip()
        speaks = not has_body or words != self.words or _SENTENCE.search(words.replace("\u2019", "'"))
        return words if words and speaks else None

"""Secrets that show by their form alone. These rules run on all text, whatever the learned detector makes of it.

Every pattern takes time in proportion to the text: none can backtrack over more than a bounded stretch.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby

from mnemonic import Mnemonic
from stdnum import luhn
from stdnum.us import ssn

from illocute.security.spans import Span

# Something that goes by a number which is no secret.
HARMLESS_NUMBER = re.compile(
    r"\b(?:order|tracking|parcel|shipment|invoice|ticket|booking|reference|ref|serial|imei|transaction|trace|build"
    r"|batch(?:es)?|timestamp|phone|case)\b",
    re.IGNORECASE,
)
_SECRET_NUMBER = re.compile(r"\b(?:card|visa|mastercard|amex|cc|pan|ssn|social)\b", re.IGNORECASE)
_CUE_CHARS = 30

_MANY_DIGITS = re.compile(r"\d(?:[\s.-]{0,3}\d){8}")
_GAP = r"(?:\s{1,2}|[.-]|\s-\s)"
# In a lookahead, so that a card is found even where it overlaps a number that is none.
_CARD_LAYOUT = re.compile(
    rf"""(?<!\w)(?<!\d\.)(?=[2-6])(?=(
        \d{{14,19}} | \d{{4}}(?:{_GAP}\d{{4}}){{3}} | \d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}} | \d{{8}}{_GAP}\d{{8}}
      | \d\d(?:{_GAP}\d\d){{7}} | \d(?:[ -]\d){{15}}
    )(?!\w))""",
    re.VERBOSE,
)
_CARD = re.compile(
    r"4\d{15}(?:\d{3})?|(?:5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|3[068]\d{12}"  # by the issuers' prefixes
)
_SSN = re.compile(r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])")

_MAY_HAVE_KEY = re.compile(r"[\w/+=-]{16}|://|-----")
_KEYS = {
    "private_key": re.compile(
        r"(-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z0-9 ]{0,40}-----|\Z))", re.DOTALL
    ),
    "api_key": re.compile(
        r"""(?<![\w-])(
            (?:AKIA|ASIA)[A-Z0-9]{16}
          | (?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|[rs]k_(?:live|test)_|whsec_|npm_|pypi-|hf_|shpat_
              |dop_v1_|AIza|ya29\.|sk-)(?=[\w-]{0,40}\d)[\w-]{16,}
          | SG\.[\w-]{16,64}\.[\w-]{16,}
          | eyJ[\w-]{8,2000}\.eyJ[\w-]{8,20000}\.[\w-]{8,}
          | (?:(?<=Bearer\ )|(?<=Authorization:\ Basic\ ))(?=[\w.~+/-]{0,40}[\d=])[\w.~+/=-]{16,}
          | (?<=hooks\.slack\.com/services/)[\w/]{20,}
        )""",
        re.VERBOSE,
    ),
    "password": re.compile(r"://[^\s:/@]{1,64}:(?![$<{*\[]|pass(?:word|wd)?@)([^\s/]{3,128})@[\w.-]"),
}
# A name, then a value that no sentence would continue with: "password: Tr0ub4dor", but not "password: required".
_MAY_BE_NAMED = re.compile(r"pass|pw|pin|cv|otp|secret|token|key")
_NAMED = re.compile(
    r"""(?<![a-z])(?:
        (?P<password>pass(?:word|wd|phrase|code)|pwd)
      | (?P<api_key>api[ _-]?key|(?:access|secret)[ _-]?key|(?:client|api)[ _-]?secret|(?:access|auth|api)[ _-]?token)
    )["']?(?:\ {0,3}[:=]\ {0,3}|\ is:?\ )["']?(?![$<{*%/~\[])(?=[^\s"']{0,64}\d)(?=[^\s"']{0,64}[a-z])
    (?P<value>[^\s"']{5,}[^\s"'.,;)])""",
    re.IGNORECASE | re.VERBOSE,
)
_NAMED_CODE = re.compile(
    r"\b(?:pin|cvv2?|cvc|otp)(?: code| number)?(?: is|:| ?=) ?(\d{3,8})(?![\w-]|\.\d)", re.IGNORECASE
)

_PHRASE_WORDS = 12
_SHORT_WORDS = re.compile(r"\b(?:[a-z]{3,8}\b[\s,\d.)]{0,8}+){12,}+")
_WORD = re.compile(r"[a-z]+")


def find_secrets(text: str, expects_harmless_number: Callable[[], bool] = lambda: False) -> list[Span]:
    """Return the secrets in folded text, which may overlap.

    Args:
        expects_harmless_number: whether the line before asked for an order number or the like.
    """
    lower = text.lower() if text.isascii() else "".join(char.lower()[0] for char in text)
    found = list(_recovery_phrases(lower))
    if _MANY_DIGITS.search(text):
        numbers = (*_cards(text), *(Span(*m.span(), "national_id") for m in _SSN.finditer(text) if ssn.is_valid(m[0])))
        found += [span for span in numbers if not _is_harmless(text, span, expects_harmless_number())]
    if _MAY_HAVE_KEY.search(text):
        found += [Span(*match.span(1), kind) for kind, pattern in _KEYS.items() for match in pattern.finditer(text)]
    if _MAY_BE_NAMED.search(lower):
        found += [Span(*m.span("value"), "password" if m["password"] else "api_key") for m in _NAMED.finditer(text)]
        found += [Span(*match.span(1), "code") for match in _NAMED_CODE.finditer(text)]
    return found


def _cards(text: str) -> Iterator[Span]:
    for candidate in _CARD_LAYOUT.finditer(text):
        digits = "".join(filter(str.isdecimal, candidate[1]))
        if _CARD.fullmatch(digits) and luhn.is_valid(digits):
            yield Span(*candidate.span(1), "card")


def _is_harmless(text: str, number: Span, expected: bool) -> bool:
    """One number in ten passes a card's checksum, so the nearest word that names the number decides."""
    before = text[max(0, number.start - _CUE_CHARS) : number.start]
    harmless, secret = ([m.end() for m in cue.finditer(before)] for cue in (HARMLESS_NUMBER, _SECRET_NUMBER))
    if secret:
        return max(harmless, default=0) > secret[-1]
    return expected or bool(harmless)


def _recovery_phrases(lower: str) -> Iterator[Span]:
    """Twelve or more words in a row from the BIP 39 list, numbered or not."""
    for stretch in _SHORT_WORDS.finditer(lower):
        words = _WORD.finditer(lower, *stretch.span())
        for is_listed, group in groupby(words, lambda word: word[0] in _bip39_words()):
            run = list(group)
            if is_listed and len(run) >= _PHRASE_WORDS and len({word[0] for word in run}) > 1:
                yield Span(run[0].start(), run[-1].end(), "recovery_phrase")


@cache
def _bip39_words() -> frozenset[str]:
    return frozenset(Mnemonic("english").wordlist)

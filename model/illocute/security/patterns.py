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

# Things that go by a number which is no secret.
_THING = r"\b(?:order|tracking|parcel|shipment|invoice|ticket|booking|ref(?:erence)?|serial|imei|transaction|trace)"
_NUMBER = r"(?:number|num|no\b\.?|id\b|ref(?:erence)?\b|#)"
_HARMLESS_NUMBER = re.compile(rf"{_THING} ?{_NUMBER}", re.IGNORECASE)
_HARMLESS_CUE = re.compile(rf"{_THING}(?: ?{_NUMBER}(?: is| was)?:?)?\s*\Z", re.IGNORECASE)
_SECRET_NUMBER = re.compile(r"\b(?:card|visa|mastercard|amex|cc|ssn|social)\b", re.IGNORECASE)
_CARD_CUE = re.compile(r"\b(?:card|visa|mastercard|amex)(?: number| no)?(?: is)?\W{1,3}\Z", re.IGNORECASE)
_CUE_CHARS = 40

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
_SSN = re.compile(
    r"(?i:\bssn|\bsocial security(?: number| no)?)(?: is)?\W{0,3}(\d{3}[ -]?\d\d[ -]?\d{4})(?!\d)"
    r"|(?<![\w-])(\d{3}-\d\d-\d{4})(?![\w-])"
)

_MAY_HAVE_KEY = re.compile(r"[\w/+=-]{16}|://|-----")
_KEYS = {
    "private_key": re.compile(
        r"""(-----BEGIN\ [A-Z0-9 ]{0,20}PRIVATE\ KEY(?:\ BLOCK)?-----
            (?=(?:\s|\\[nr]|>){0,8}(?:[A-Za-z0-9+/]{12}|Proc-Type|Version|Comment))
            .*?(?:-----END\ [A-Z0-9 ]{0,40}-----|\Z))""",
        re.DOTALL | re.VERBOSE,
    ),
    "api_key": re.compile(
        r"""(?<![\w-])(
            (?:AKIA|ASIA)[A-Z0-9]{16}
          | (?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|[rs]k_(?:live|test)_|whsec_|shpat_|dop_v1_|AIza|ya29\.)
            [\w-]{16,}
          | (?:npm_|pypi-|hf_|sk-)(?=[\w-]{0,40}[A-Za-z0-9]{16})[\w-]{16,}
          | SG\.[\w-]{16,64}\.[\w-]{16,}
          | eyJ[\w-]{8,2000}\.eyJ[\w-]{8,20000}\.[\w-]{8,}
          | (?:(?<=Bearer\ )|(?<=Authorization:\ Basic\ ))(?=[\w.~+/-]{0,40}[\d=])[\w.~+/=-]{16,}
          | (?<=hooks\.slack\.com/services/)[\w/]{20,}
        )""",
        re.VERBOSE,
    ),
    "password": re.compile(r"://[^\s:/@]{0,64}:(?![$<{*\[]|pass(?:word|wd)?@)([^\s/]{3,128})@[\w.-]"),
}
# A name, then a value with a digit in it: "password: Tr0ub4dor", but not "password: required".
_MAY_BE_NAMED = re.compile(r"pass|pw|pin|cv|otp|secret|token|key")
_NAMED = re.compile(
    r"""(?:(?<![a-z])|(?-i:(?=[A-Z])))(?:
        (?P<password>pass(?:word|wd|phrase|code)|pwd)
      | api[ _-]?key | (?:access|secret)[ _-]?key | (?:client|api)[ _-]?secret | (?:access|auth|api)[ _-]?token
    )["'*]{0,2}(?:\ {0,3}[:=]\*{0,2}\s{0,3} | \ is:\  | \ is\ (?!(?-i:[a-z]{1,9}\d{1,3}-[a-z]{2,12}ed\b)))
    (?!["'`]?(?:[$<{*%/~\[] | [a-z]:\\ | [\w.]{1,40}\([\w"', ]{0,40}\)))  # a placeholder, a path or a call
    (?: (?P<quote>["'`])(?P<quoted>(?=[^"'`\n]{0,64}\d)[^"'`\n]{4,128})(?P=quote)
      | (?P<bare>(?=[^\s"']{0,64}\d)(?:(?![;&,]\w{1,30}[=:])[^\s"']){5,})(?<![.,;)]) )""",
    re.IGNORECASE | re.VERBOSE,
)
_NAMED_CODE = re.compile(
    r"\b(?:pin|cvv2?|cvc|otp)(?: code| number)?(?: is|:| ?=) ?(\d{3,8})(?![\w-]|\.\d)", re.IGNORECASE
)

_PHRASE_WORDS = 12
_SHORT_WORDS = re.compile(r"""\b(?:[a-z]{3,8}\b[\s,;:\d.)*"'\-\u2022]{0,8}+){12,}+""")
_WORD = re.compile(r"[a-z]+")


def find_secrets(text: str, expects_harmless_number: Callable[[], bool] = lambda: False) -> list[Span]:
    """Return the secrets in folded text, which may overlap.

    Args:
        expects_harmless_number: whether the line before asked for an order number or the like.
    """
    lower = text.lower() if text.isascii() else "".join(char.lower()[0] for char in text)
    found = list(_recovery_phrases(lower))
    if _MANY_DIGITS.search(text):
        numbers = (*_cards(text), *_social_security_numbers(text))
        found += [span for span in numbers if not _is_harmless(text, span, expects_harmless_number)]
    if _MAY_HAVE_KEY.search(text):
        found += [Span(*match.span(1), kind) for kind, pattern in _KEYS.items() for match in pattern.finditer(text)]
    if _MAY_BE_NAMED.search(lower):
        for named in _NAMED.finditer(text):
            value = named.span("quoted" if named["quoted"] else "bare")
            found.append(Span(*value, "password" if named["password"] else "api_key"))
        found += [Span(*match.span(1), "code") for match in _NAMED_CODE.finditer(text)]
    return found


def _cards(text: str) -> Iterator[Span]:
    for candidate in _CARD_LAYOUT.finditer(text):
        digits = "".join(filter(str.isdecimal, candidate[1]))
        is_called_a_card = _CARD_CUE.search(text, max(0, candidate.start() - _CUE_CHARS), candidate.start())
        if is_called_a_card or (_CARD.fullmatch(digits) and luhn.is_valid(digits)):  # a mistyped one is a leak too
            yield Span(*candidate.span(1), "card")


def _social_security_numbers(text: str) -> Iterator[Span]:
    for found in _SSN.finditer(text):
        if found[1] or ssn.is_valid(found[2]):
            yield Span(*found.span(1 if found[1] else 2), "national_id")


def asks_for_harmless_number(line: str) -> bool:
    return bool(_HARMLESS_NUMBER.search(line)) and not _SECRET_NUMBER.search(line)


def _is_harmless(text: str, number: Span, is_expected: Callable[[], bool]) -> bool:
    """One number in ten passes a card's checksum, so one that is called an order number or the like is believed."""
    before = text[max(0, number.start - _CUE_CHARS) : number.start]
    if _SECRET_NUMBER.search(before):
        return False
    return bool(_HARMLESS_CUE.search(before)) or (text[number.start : number.end].isdigit() and is_expected())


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

"""Tell a sender's words from the signature and footers below them.

Only secrets are sought in what is cut, so a line in doubt stays.
"""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

_MAX_SIGNATURE_LINES = 15

_DELIMITER = re.compile(r"\s{0,3}--\s*")
_RULE = re.compile(r"\s*+[-_=*~#+.][-_=*~#+. ]{3,}+")
_SIGN_OFF = re.compile(
    r"""(?:(?:with\ )?(?:(?:best|kind(?:est)?|warm(?:est)?|many|all\ the|yours|thanks\ (?:and|&))\ )?
        (?:regards|wishes|thanks|thank\ you|best|cheers|sincerely|faithfully|truly|yours|rgds|br|thx|respectfully)
        (?:\ again|\ in\ advance)?
      | (?:mit\ )?(?:freundlichen|viele|beste)\ grü(?:ß|ss)en? | (?:bien\ )?cordialement | (?:un\ )?saludos?
      | atentamente | atenciosamente | met\ vriendelijke\ groet(?:en)? | cordiali\ saluti )[,.!]?""",
    re.IGNORECASE | re.VERBOSE,
)
_DEVICE = re.compile(
    r"""(?:sent\ (?:from|via|with|using)\ (?:my\ )?(?:\w+\ ){0,2}
          (?:i?phone|ipad|android|blackberry|samsung|galaxy|mobile|smartphone|outlook|g?mail|windows)
      | get\ outlook\ for | von\ meinem\ \w+\ gesendet | envoyé\ de\ mon | enviado\ desde\ mi
      )(?:,?\ [\w.-]+){0,4}\.?\ ?(?:<\S+>)?""",
    re.IGNORECASE | re.VERBOSE,
)
_CONTACT = re.compile(r"\S@\S|https?://|www\.|\d[\d ()./-]{6}\d")
_LOWER_CASE_WORD = re.compile(r"(?<!\S)(?!(?:of|and|for|the|at|de|van|von|ext)\b)[a-z]+(?![\w:@/]|\.\w)")
_SPEECH = re.compile(
    r"""^\W*p\.?p?\.?s\b | \b(?:please|kindly|btw|by\ the\ way|(?:can|could|would|will)\ you|(?:i|we)\ need)\b
      | \b(?:send|give|tell|text)\ (?:me|us)\b | \b(?:password|passcode|pin|cv[vc]|otp|code)\ ?(?:is\b|[:=]|\d)
      | (?<![\d+])(?<!\d[ -])[2-6]\d{3}(?:[ -]?\d){9,15}(?!\d)  # a card number; a phone number is shorter or has a +
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NOTICE = re.compile(
    r"""\bto\ unsubscribe\b | \bunsubscribe(?:\ here|\ ?[:|<]|$) | /listinfo\b | \ball\ rights\ reserved\b
      | \byou(?:\ are|'re)?\ receiv(?:ed|ing)\ this\ (?:\w+\ ){1,2}because | \bbefore\ printing\ this\b
      | \bregistered\ (?:office|in\ england) | \b(?:scanned|checked)\ for\ (?:all\ )?(?:known\ )?viruses
      | ^_{10,}\ \S+\ mailing\ list\b | \bthis\ \S+\ is\ sponsored\ by | \byahoo!\ groups\b | ^do\ you\ yahoo!
      | \b(?:originated|came|was\ sent)\ from\ outside\ (?:of\ )?(?:the|your|our)\ (?:organi[sz]ation|company)
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A disclaimer has several of these. A person who asks for secrecy uses one at most.
_LEGAL = re.compile(
    r"""\b(?: (this\ (?:e-?mail|mail|message|communication|transmission)\b|diese\ e-?mail|ce\ message|este\ mensaje)
      | (confiden[tc]i[ae]l|vertraulich)
      | (privileged|proprietary|disclaimer|liability)
      | (intended\ (?:only|solely|recipient|for\ the)|addressee|named\ recipient|adressat|destinata[ir])
      | (in\ error|by\ mistake|irrtümlich|par\ erreur|por\ error)
      | (unauthori[sz]ed|prohibited|disseminat|notify\ the\ sender)
      | (views\ (?:or\ opinions\ )?expressed|opinions\ expressed|do\ not\ necessarily)
      | (will\ never\ ask) )""",
    re.IGNORECASE | re.VERBOSE,
)


def cut_signature(lines: Sequence[str], opens_mail: bool) -> tuple[list[str], list[str]]:
    """Divide a run of unquoted lines into those that were said and those that a program added."""
    said: list[str] = []
    added: list[str] = []
    is_below_delimiter = False
    for paragraph in _paragraphs(lines):
        has_words_above = bool(said) or not opens_mail
        is_below_delimiter |= has_words_above and bool(_DELIMITER.fullmatch(paragraph[0]))
        words = " ".join(" ".join(paragraph).split())
        if _is_footer(words, has_words_above) or (is_below_delimiter and not any(map(_SPEECH.search, paragraph))):
            added += *paragraph, ""
            continue
        for line in paragraph:
            is_furniture = _DELIMITER.fullmatch(line) or _RULE.fullmatch(line) or _DEVICE.fullmatch(line.strip())
            (added if is_furniture or (is_below_delimiter and _is_card_line(line)) else said).append(line)
        if said:
            said.append("")
    below = _below_name(said)
    card = [line for line in said[below:] if _is_card_line(line)]
    return said[:below] + [line for line in said[below:] if not _is_card_line(line)], card + added


def _paragraphs(lines: Sequence[str]) -> list[list[str]]:
    """A delimiter or a rule starts a paragraph, as a blank line does."""
    paragraphs: list[list[str]] = []
    for has_ink, group in groupby(lines, lambda line: bool(line.strip())):
        for position, line in enumerate(group if has_ink else ()):
            if position == 0 or _DELIMITER.fullmatch(line) or _RULE.fullmatch(line):
                paragraphs.append([])
            paragraphs[-1].append(line)
    return paragraphs


def _is_footer(words: str, has_words_above: bool) -> bool:
    if not has_words_above:
        # Only a gateway's warning comes before the sender's words.
        return len(words) < 300 and words.lower().startswith(("caution", "warning")) and bool(_NOTICE.search(words))
    is_notice = len(words) < 600 and _NOTICE.search(words)
    return bool(is_notice) or len({found.lastindex for found in _LEGAL.finditer(words)}) >= 3


def _below_name(lines: list[str]) -> int:
    """Where a signature with no delimiter would start: under the last sign-off and the name that follows it."""
    inked = [number for number, line in enumerate(lines) if line.strip()][-_MAX_SIGNATURE_LINES:]
    for sign_off, name in reversed(list(pairwise(inked))):
        if _SIGN_OFF.fullmatch(lines[sign_off].strip()) and _is_card_line(lines[name]):
            return name + 1
    return len(lines)


def _is_card_line(line: str) -> bool:
    """Whether a line could be on a business card: a name, a title, an address or a way to get in touch."""
    words = line.split()
    if not words or len(line) > 120 or line.rstrip().endswith("?") or _SPEECH.search(line):
        return False
    if _CONTACT.search(line):
        return len(_LOWER_CASE_WORD.findall(line)) <= 2
    if len(words) == 1:
        return words[0].rstrip(".,").isalpha() and words[0][0].isupper()  # anything else may be a password
    return any(map(str.isupper, line)) and not _LOWER_CASE_WORD.search(line)

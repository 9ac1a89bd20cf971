"""Write an HTML body as the plain-text mail it stands for, so that one set of rules reads both."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from illocute.errors import InvalidMessageError
from illocute_stream.sources.mail.styles import Look, StyleSheet

# The parser's time grows with the square of a document's depth, and of the number of attributes in a tag.
MAX_TAGS = 30_000
MAX_ATTRIBUTES = 200
_DEEPEST_QUOTE = 16

_VALUE = re.compile(r"""=\s*+(?:"[^"]*+"?|'[^']*+'?)""")
_TAG = re.compile(rf"<!--.*?(?:-->|\Z)|(<[a-zA-Z](?:{_VALUE.pattern}|[^>])*+)", re.DOTALL)
# A parser copies each of these that is left open into every later paragraph, unless it goes by another name.
_FORMATTING = re.compile(r"(</?)(?=(?:a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)[\s/>])", re.IGNORECASE)
_RENAMED = "mail-"

_BLOCKS = {
    *("address", "article", "aside", "center", "dd", "div", "dl", "dt", "footer", "form", "header", "li", "main"),
    *("nav", "section", "tr"),
}
_PARAGRAPHS = {"blockquote", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "ol", "p", "pre", "table", "ul"}
_NEVER_SHOWN = {"head", "title", "script", "iframe", "noembed", "noframes"}
_SIGNATURE = re.compile(r"\b(?:gmail_signature|moz-signature|signature|protonmail_signature_block)\b")
_QUOTE = re.compile(r"cite|quote|border-left")


class Rendered(NamedTuple):
    text: str
    hidden: str


class _Setting(NamedTuple):
    look: Look
    quote_depth: int
    keeps_lines: bool


def render(html: str) -> Rendered:
    """Separate what a reader sees, with ">" before each quoted line, from what is hidden."""
    _check_size(html)
    tree = LexborHTMLParser(_FORMATTING.sub(rf"\1{_RENAMED}", html))
    sheet, page = StyleSheet(node.text() for node in tree.tags("style")), _Page()
    # A number stands for the line breaks that an element's end is owed.
    pending: list[tuple[LexborNode | int, _Setting]] = [(tree.root or 0, _Setting(Look(), 0, False))]
    while pending:
        node, setting = pending.pop()
        if isinstance(node, int):
            page.separate(node, setting)
        elif node.is_text_node:
            page.write(node.text_content or "", setting)
        elif node.is_comment_node:
            if (comment := node.comment_content) and not comment.startswith("["):  # "[if mso]" holds only markup
                page.hidden.append(f"\n{comment}\n")
        elif node.is_element_node and node.tag != "style":
            breaks, setting = _open(node, setting, sheet, page)
            pending.append((breaks, setting))
            pending += ((child, setting) for child in reversed(list(node.iter(include_text=True))))
    return Rendered("\n".join(page.lines()), "".join(page.hidden).strip())


def _check_size(html: str) -> None:
    if html.count("<") > MAX_TAGS:
        raise InvalidMessageError(f"the HTML has more than {MAX_TAGS:,} tags")
    for tag in _TAG.findall(html):
        if len(tag) > MAX_ATTRIBUTES and len(_VALUE.sub(" ", tag).replace("/", " ").split()) > MAX_ATTRIBUTES:
            raise InvalidMessageError(f"an HTML tag has more than {MAX_ATTRIBUTES} attributes")


def _open(node: LexborNode, outer: _Setting, sheet: StyleSheet, page: "_Page") -> tuple[int, _Setting]:
    """Start an element. Return the line breaks that set it off, and the setting of its children."""
    tag = (node.tag or "").removeprefix(_RENAMED)
    attributes = {name: (value or "").lower() for name, value in node.attributes.items()}
    names, style = f"{attributes.get('class', '')} {attributes.get('id', '')}", attributes.get("style", "")
    # Gmail's indent button also makes a blockquote, styled to have no bar.
    is_quote = tag == "blockquote" and (not style or _QUOTE.search(f"{attributes.get('type')} {names} {style}"))
    setting = _Setting(
        outer.look.under({"display": "none"} if tag in _NEVER_SHOWN else sheet.style_of(tag, attributes)),
        min(outer.quote_depth + bool(is_quote), _DEEPEST_QUOTE),
        outer.keeps_lines or tag == "pre" or "white-space:pre" in style.replace(" ", ""),
    )
    # Outlook makes a paragraph of every line.
    breaks = 1 if tag in _BLOCKS or (tag == "p" and "mso" in names) else 2 if tag in _PARAGRAPHS else 0
    page.separate(breaks, setting)
    if tag == "br":
        page.write("\n", setting._replace(keeps_lines=True))
    elif tag in ("td", "th"):
        page.write(" ", setting)
    elif _SIGNATURE.search(names) and breaks and not setting.look.is_hidden:
        page.write("--\n", setting._replace(keeps_lines=True))
    return breaks, setting


class _Page:
    def __init__(self) -> None:
        self.hidden: list[str] = []
        self._lines: list[tuple[int, list[str]]] = []  # each one's quote depth and pieces
        self._breaks = 1  # owed before the next word

    def separate(self, breaks: int, setting: _Setting) -> None:
        if breaks or not setting.look.is_hidden:
            self._end_hidden()
        if not setting.look.is_removed:
            self._breaks = max(self._breaks, breaks)

    def write(self, text: str, setting: _Setting) -> None:
        if setting.look.is_hidden and (text.strip() or setting.look.is_removed):
            self.hidden.append(text)
            return
        for number, piece in enumerate(text.split("\n") if setting.keeps_lines else [text]):
            self._breaks += number > 0
            if self._breaks and piece.strip():
                if self._breaks > 1 and self._lines:
                    self._lines.append((min(self._lines[-1][0], setting.quote_depth), []))
                self._lines.append((setting.quote_depth, []))
                self._breaks = 0
            if not self._breaks:
                self._lines[-1][1].append(piece)
            elif "\xa0" in piece:
                self._breaks = 2  # how Outlook writes an empty line

    def lines(self) -> list[str]:
        return ["> " * depth + " ".join("".join(pieces).split()) for depth, pieces in self._lines]

    def _end_hidden(self) -> None:
        if self.hidden and self.hidden[-1] != "\n":
            self.hidden.append("\n")

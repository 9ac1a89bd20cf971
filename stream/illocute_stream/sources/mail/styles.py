"""Just enough CSS to tell whether a reader can see an element's text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_SIMPLE_SELECTOR = re.compile(r"[\w-]*(?:[.#][\w-]+)?")
_LENGTH = re.compile(r"(-?(?:\d{1,9}(?:\.\d{0,9})?|\.\d{1,9}))([a-z%]*)")
_RGB = re.compile(r"rgba?\((\d{1,3})[, ]+(\d{1,3})[, ]+(\d{1,3})(?:[, /]+([\d.]+))?\)")
_PIXELS = {"pt": 4 / 3, "in": 96, "cm": 38, "mm": 3.8, "em": 16, "rem": 16, "%": 0.16}
_NAMED = {"white": "#ffffff", "black": "#000000"}
_PROPERTIES = {
    *("display", "visibility", "opacity", "color", "background", "background-color", "background-image"),
    *("font-size", "overflow", "height", "max-height", "width", "max-width", "position", "left", "top", "text-indent"),
}

Style = dict[str, str]


class Look(NamedTuple):
    """What an element passes on to its children, which can undo all but `is_removed`."""

    is_removed: bool = False
    is_invisible: bool = False
    is_tiny: bool = False
    colour: str = "#000000"
    background: str = "#ffffff"

    @property
    def is_hidden(self) -> bool:
        return self.is_removed or self.is_invisible or self.is_tiny or self.colour in (self.background, "transparent")

    def under(self, style: Style) -> "Look":
        if not style:
            return self
        size, unit = _length(style.get("font-size"))
        is_tiny = self.is_tiny if "font-size" not in style else size < 2 or (self.is_tiny and unit in ("em", "%"))
        fills = (style.get(name, "") for name in ("background-image", "background-color", "background"))
        fill = next((fill for fill in map(_colour, fills) if fill not in ("", "none", "transparent", "inherit")), None)
        return Look(
            self.is_removed or _removes(style),
            style["visibility"] in ("hidden", "collapse") if "visibility" in style else self.is_invisible,
            is_tiny,
            self.colour if style.get("color", "inherit") == "inherit" else _colour(style["color"]),
            fill or self.background,
        )


class StyleSheet:
    """The rules for a tag, a class or an id. Those under @media are left out, as they hold only on some screens."""

    def __init__(self, sources: Iterable[str]) -> None:
        self._rules: defaultdict[str, Style] = defaultdict(dict)
        for source in sources:
            depth, selectors = 0, ""
            for text, brace in re.findall(r"([^{}]*+)([{}]|\Z)", _COMMENT.sub("", source)):
                if depth == 0:
                    selectors = text.rpartition(";")[2].lower()
                elif depth == 1 and brace == "}" and "@" not in selectors:
                    style = _declarations(text)
                    for selector in filter(_SIMPLE_SELECTOR.fullmatch, map(str.strip, selectors.split(","))):
                        self._rules[selector] |= style
                depth = max(0, depth + (1 if brace == "{" else -1))

    def style_of(self, tag: str, attributes: Mapping[str, str]) -> Style:
        legacy = {"color": "color" if tag == "font" else "", "background-color": "bgcolor", "background": "background"}
        style = {name: attributes[old] for name, old in legacy.items() if old in attributes}
        if "hidden" in attributes:
            style["display"] = "none"
        if self._rules:
            names = [*(f".{name}" for name in attributes.get("class", "").split()), f"#{attributes.get('id', '')}"]
            for selector in (tag, *(prefix + name for name in names for prefix in ("", tag))):
                style |= self._rules.get(selector, {})
        return style | _declarations(attributes.get("style", ""))


def _declarations(text: str) -> Style:
    pairs = (declaration.partition(":") for declaration in _COMMENT.sub("", text).lower().split(";"))
    return {
        name.strip(): value.partition("!")[0].strip()[:80] for name, _, value in pairs if name.strip() in _PROPERTIES
    }


def _removes(style: Style) -> bool:
    def least(*names: str) -> float:
        return min(_length(style.get(name))[0] for name in names)

    return (
        style.get("display") == "none"
        or least("opacity") < 0.05
        or least("text-indent") < -500
        or (style.get("overflow") == "hidden" and least("height", "max-height", "width", "max-width") <= 1)
        or (style.get("position") in ("absolute", "fixed", "relative") and least("left", "top") < -500)
    )


def _length(value: str | None) -> tuple[float, str]:
    """In pixels, with the unit it was given in. Anything but a number is taken to be large."""
    found = _LENGTH.fullmatch(value or "")
    return (float(found[1]) * _PIXELS.get(found[2], 1), found[2]) if found else (float("inf"), "")


def _colour(value: str) -> str:
    if rgb := _RGB.fullmatch(value):
        is_clear = _length(rgb[4])[0] == 0
        return "transparent" if is_clear else "#" + "".join(f"{int(part):02x}" for part in rgb.groups()[:3])
    if len(value) == 4 and value[0] == "#":
        return "#" + "".join(digit * 2 for digit in value[1:])
    return _NAMED.get(value, value)

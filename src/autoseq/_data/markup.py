"""HTML, as help desks export mail, reduced to the words that its reader would see."""

import html
import re
from typing import Any

_BLOCK_NAMES = """
    address article aside blockquote body br center dd div dl dt fieldset figcaption figure footer
    form h1 h2 h3 h4 h5 h6 header hr html li main nav ol p pre section table tr ul
"""
_INLINE_NAMES = "a b big code em font i img s small span strike strong sub sup td th tt u"
_BLOCKS = frozenset(_BLOCK_NAMES.split())
_UNSEEN = frozenset({"head", "script", "style", "template", "title", "xml"})
_ELEMENTS = _BLOCKS | _UNSEEN | frozenset(_INLINE_NAMES.split())

_TAG = re.compile(r"<(/?)([a-z][a-z0-9]*)(?:\s[^<>]*)?/?>", re.IGNORECASE)
# Markup with no closing tag to prove it. A <br> between two spaces is being talked about.
_UNPAIRED = re.compile(
    r"\A\s*<(?:!doctype html|p>\S|[a-z]+\s+[\w:-]+=)|<br\s*/>|\S<br>|<br>\S|<img\s[^<>]*\bsrc=",
    re.IGNORECASE,
)
# As in "a < b", or the address in "Ann <ann@example.org>".
_NOT_A_TAG = re.compile(r"<(?![!?]|/?[a-z][\w-]*(?::[\w-]+)?(?:\s|/?>))", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]\w{1,30});")
_HIDING_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)


def plain_text(text: str) -> str:
    """Return the words of a text in HTML. Any other text comes back as it is."""
    if "&" in text and not _is_html(text):
        # An export may have escaped the tags too, so this comes before the last look for them.
        text = _ENTITY.sub(_character, text)
    if not _is_html(text):
        return text
    from lxml import etree

    parser = etree.HTMLParser(target=_Words(), encoding="utf-8", no_network=True, huge_tree=True)
    parser.feed(_NOT_A_TAG.sub("&lt;", text).replace("\0", "").encode(errors="replace"))
    return parser.close()


def _is_html(text: str) -> bool:
    """A question about `<div>` or `List<String>` has tags too, but does not close them."""
    if "<" not in text:
        return False
    opened, closed = set[str](), set[str]()
    for slash, name in _TAG.findall(text):
        (closed if slash else opened).add(name.lower())
    return bool(opened & closed & _ELEMENTS or _UNPAIRED.search(text))


def _character(entity: re.Match[str]) -> str:
    """`html.unescape` alone would also turn "&copyright;" into a sign and "right;"."""
    character = html.unescape(entity[0])
    return character if len(character) == 1 else entity[0]


class _Words:
    """Collects text as lxml parses it. With no tree, nesting has no limit."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        # How many of the open elements are hidden, or inside a hidden one.
        self._hidden = 0

    def start(self, tag: str, attributes: Any) -> None:
        if self._hidden or tag in _UNSEEN or _HIDING_STYLE.search(attributes.get("style") or ""):
            self._hidden += 1
        else:
            self._part_words(tag)

    def end(self, tag: str) -> None:
        if self._hidden:
            self._hidden -= 1
        else:
            self._part_words(tag)

    def data(self, text: str) -> None:
        if not self._hidden:
            self._parts.append(text.replace("\n", " "))

    def close(self) -> str:
        lines = (" ".join(line.split()) for line in "".join(self._parts).split("\n"))
        return "\n".join(filter(None, lines))

    def _part_words(self, tag: str) -> None:
        if tag in _BLOCKS:
            self._parts.append("\n")
        elif tag in ("td", "th", "img"):
            self._parts.append(" ")

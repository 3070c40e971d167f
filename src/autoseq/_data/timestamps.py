"""Dates and times that are written with words, and so could pass for text."""

import re

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DAYS = "mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun|to|yester"
_UNITS = "sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|w(?:ee)?k|mo(?:nth)?|y(?:ea)?r"
_DATE_WORDS = re.compile(
    rf"\b(?:(?:{_MONTHS})[a-z]*|(?:{_DAYS})(?:day)?|(?:{_UNITS})s? ago|at|of|about)\b"
    r"|(?<=\d)(?:st|nd|rd|th)\b|(?<![a-z])(?:[ap]\.? ?m|utc|gmt)\b",
    re.IGNORECASE,
)
_CLOCK = r"\d[:.h]\d\d"
# Whatever names the zone after a time: CEST, Europe/Berlin, or (British Summer Time).
_ZONE = re.compile(r"(?:\s+|\s*[(\[])(?:[A-Z]{2,5}|\w+/[\w/]+|(?:[A-Z]\w+ )+Time)[)\]]?\Z")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d[-/.]\d\d?[-/.]\d\d")
_WORD = re.compile(r"[^\W\d_]{2,}")
_LONGEST = 80


def is_timestamp(text: str) -> bool:
    """As a form, a mail header or a social network writes one."""
    if len(text := text.strip()) > _LONGEST:
        return False
    if re.search(_CLOCK, text):
        text = _ZONE.sub("", _ZONE.sub("", text))
    words = _WORD.findall(_DATE_WORDS.sub(" ", text))
    if not words:
        return True
    # In another language it has a few words that we do not know, but more numbers than those.
    names = [word for word in words if len(word) > 2]
    is_mostly_numbers = len(names) <= 2 and len(re.findall(r"\d+", text)) >= max(2, len(names))
    # A line of a log goes on after its time.
    ends_early = re.search(r"\d\W*(?:[^\W\d]{1,5}\W*)?\Z", text)
    return bool(is_mostly_numbers and ends_early and _YEAR.search(text))

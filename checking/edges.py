"""Find the places where a sentence may not be whole, or may not be what a network takes it for.

A *piece* is a line that need not be a whole sentence: a heading, a cell, a cue, an item, a verse or a greeting. Its
document says so, or its markup, or it has no final stop.
"""

import re
import unicodedata
from bisect import bisect_left
from enum import Enum, auto
from typing import NamedTuple

from gecforge.checking.documents.plain_text import ends_sentence
from gecforge.checking.markup import ends_in_piece_opening
from gecforge.checking.sites import Site
from gecforge.checking.view import Protected
from gecforge.pipelines.text.batch import LONGEST_TEXT

_REACH = 40  # characters on either side of an edit in which an edge is sought
_LONGEST_OPENING = 500  # characters before a piece's first word, with the attributes of its tags
_NOT_WORD = re.compile(r"[^\w\u0300-\u036f]*")
_BEFORE_FIRST_WORD = re.compile(r"\W*+(?:(?:\d{1,3}(?:\.\d+)*|[a-zđA-Z]|[IVX]+)[.)/](?!\w)\W*+)?")  # as in "(a) "
_WORD_AND_STOP = re.compile(r"(?<![\w\u0300-\u036f])([\w\u0300-\u036f]+)\.")
_CONSONANTS = re.compile("[b-df-hj-np-tv-xzđ]+")  # Such a word is an abbreviation, listed or not.
# Unicode counts these as punctuation or as marks: signs, the parts of an emoji, faces such as :) and :D, the brackets
# of a template's fields, and the blanks of a form.
_OTHER_SYMBOL = re.compile(
    r"[#&*@\\§¶†‡•‣※\u200d\u20e3\ufe0f]|[:;]-?(?:[()/]|[DPpv3]\b)|[\[\]{}]|\.{5}|\.{4}\w|\. \. \.|…{3}"
)
_SYMBOL_CATEGORIES = {"Sm", "Sc", "Sk", "So", "No", "Co", "Cn"}  # Cn has the emoji that are newer than Python.
_LEADS_ON = (",", ":", ";", "...", "…", "，", "、", "：", "；")


class Edge(Enum):
    """What stands beside an edit, with no word between."""

    PIECE_START = auto()
    PIECE_END = auto()
    INNER = auto()  # a doubtful line break, an emoji or a symbol, an address or code, or an abbreviation's stop


class Gap(NamedTuple):
    """An edit's range with all the spaces and marks around it, up to the next words."""

    start: int
    end: int
    typed: tuple[int, int]  # with the nearest letter of those words too, as `View.protects` counts
    line_start: int
    line_end: int


def has_symbol(text: str) -> bool:
    """Tell whether a text has a symbol, an emoji or a face."""
    if text.isalpha():
        return False
    return bool(_OTHER_SYMBOL.search(text)) or not _SYMBOL_CATEGORIES.isdisjoint(map(unicodedata.category, text))


def _length_without_words(text: str) -> int:
    found = _NOT_WORD.match(text)
    return found.end() if found else 0


def gap_around(site: Site, start: int, end: int) -> Gap:
    """Widen a range of the view to the words on either side."""
    text = site.view.string
    line_start, line_end = site.line_around(start, end, _REACH)
    start -= _length_without_words(text[line_start:start][::-1])
    end += _length_without_words(text[end:line_end])
    typed = site.in_batch(max(start - 1, line_start), min(end + 1, line_end))
    return Gap(start, end, typed, line_start, line_end)


def _has_seam(site: Site, gap: Gap) -> bool:
    start, end = (at - site.view.typed_starts[site.owner] for at in gap.typed)
    seams = site.passage.seams
    return bisect_left(seams, start + 1) < bisect_left(seams, end)


def _has_abbreviation(site: Site, gap: Gap, abbreviations: frozenset[str]) -> bool:
    """Tell whether the stop of one, such as that of "tr. 25", is in the gap."""
    words = (
        unicodedata.normalize("NFC", found[1])
        for found in _WORD_AND_STOP.finditer(site.view.string, gap.line_start, gap.end)
        if found.end() > gap.start
    )
    return any(word.lower() in abbreviations or _CONSONANTS.fullmatch(word) for word in words)


def _first_word_at(site: Site, line_start: int, line_end: int) -> int:
    found = _BEFORE_FIRST_WORD.match(site.view.string, line_start, line_end)
    return found.end() if found else line_start


def _is_piece(site: Site, start: int, end: int) -> bool:
    """Judge the whole line around a range."""
    line_start, line_end = site.line_around(start, end, LONGEST_TEXT)
    if site.passage.is_piece or not ends_sentence(site.view.string[max(line_end - _REACH, line_start) : line_end]):
        return True
    first_word = min(_first_word_at(site, line_start, line_end), line_end - 1)
    typed_start, _ = site.in_passage(first_word, first_word + 1)
    return ends_in_piece_opening(site.passage.text[max(typed_start - _LONGEST_OPENING, 0) : typed_start])


def _is_led_up_to(site: Site, line_start: int, earlier_prose: str) -> bool:
    """Tell whether the line before ends in a comma or the like, as a greeting does."""
    passage_start = site.view.texts.starts.item(site.owner)
    before = site.view.string[max(line_start - _REACH, passage_start) : line_start]
    return (earlier_prose[-_REACH:] + before).rstrip().endswith(_LEADS_ON)


def edge_beside(site: Site, start: int, end: int, earlier_prose: str, abbreviations: frozenset[str]) -> Edge | None:
    """Give the edge that a range of the view touches, if any. `earlier_prose` is what comes before its passage."""
    gap = gap_around(site, start, end)
    if (
        site.view.protects(*gap.typed, Protected.NAME)
        or _has_seam(site, gap)
        or has_symbol(site.view.string[gap.start : min(gap.end + 1, gap.line_end)])
        or _has_abbreviation(site, gap, abbreviations)
    ):
        return Edge.INNER
    opens_line = start - gap.line_start < _REACH and start <= _first_word_at(site, gap.line_start, gap.line_end)
    if opens_line and (_is_piece(site, start, end) or _is_led_up_to(site, gap.line_start, earlier_prose)):
        return Edge.PIECE_START
    if gap.end == gap.line_end and _is_piece(site, start, end):
        return Edge.PIECE_END
    return None

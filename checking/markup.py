"""What the path asks of the markup inside a passage, beyond where it is."""

import html
import re

from gecforge.pipelines.text.markup import ENTITY_PATTERN, LATIN

_LATIN_LETTER = re.compile(rf"(?!\d)[{LATIN}]")
_ENTITY = re.compile(ENTITY_PATTERN)
# The mark or tag of an item, a heading or a cell, and then any tags and marks that wrap its text.
_PIECE_OPENING = re.compile(
    r"(?:(?:^|>)[ \t\ufeff]*+(?:[-+*•●▪–](?: \[[ xX]\])?|#++|==++|\(?(?:\d{1,3}(?:\.\d+)*|[a-zđ])[.)])(?:\s|&nbsp;)"
    r"|\||\\item\b|<(?i:li|t[dh]|d[dt]|h\d|title|option)\b[^<>]*+>)(?:[\s*_\[]|<[A-Za-z][^<>]*+>)*+\Z"
)


def character_of(entity: str) -> str:
    """Give what an HTML entity stands for, even if it was escaped again."""
    return html.unescape(re.sub("^&(?:amp;)+(?=.)", "&", entity))


def is_latin_letter(character: str) -> bool:
    """Web editors write à as &agrave;, and such an entity is as much a part of its word as any letter."""
    return _LATIN_LETTER.fullmatch(character) is not None


def _entities_in(text: str) -> dict[str, str]:
    """Give the entity of each letter that the text writes as one."""
    entities = {character_of(entity): entity for entity in _ENTITY.findall(text)}
    return {letter: entity for letter, entity in entities.items() if is_latin_letter(letter)}


def with_entities(replacement: str, typed: str, around: str) -> str:
    """Write as an entity each letter that `typed` has as one, or that the text around it always has as one."""
    if "&" not in around:
        return replacement
    habits = {letter: entity for letter, entity in _entities_in(around).items() if letter not in around}
    return replacement.translate(str.maketrans(habits | _entities_in(typed)))


def ends_in_piece_opening(text: str) -> bool:
    """Tell whether what follows the text is an item of a list, a heading, or a cell of a table."""
    return _PIECE_OPENING.search(text) is not None

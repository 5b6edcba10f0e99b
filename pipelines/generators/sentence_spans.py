"""Find the sentences in a caller's text, which is not cleaned, so that every character keeps its place."""

from functools import cache

import numpy as np

from gecforge.pipelines.generators.patterns.phrases import PhraseIndex, find_phrases, phrase_index
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.text.batch import Text, count_within
from gecforge.pipelines.text.code_spans import code_spans
from gecforge.pipelines.text.compiled import kernel
from gecforge.pipelines.text.unicode import BASIC_PLANE, NEWLINE, SPACE, codes
from gecforge.schemas.recipe import Recipe

_LINE_BREAKS = "\n\r\v\f\x85\u2028\u2029"


@cache
def _sentence_ends(lang: str) -> np.ndarray:
    """Return for each character of the basic plane whether it may end a sentence."""
    table = np.zeros(BASIC_PLANE, np.bool_)
    table[codes(language(lang).STOPS + _LINE_BREAKS)] = True
    return table


@cache
def _character_tables() -> tuple[np.ndarray, np.ndarray]:
    """Return for each character of the basic plane how the splitters read it, and whether it is a letter."""
    read_as = np.arange(BASIC_PLANE, dtype=np.uint32)
    characters = read_as.view("U1")
    is_letter = np.char.isalpha(characters)
    read_as[np.char.isspace(characters)] = SPACE
    read_as[codes(_LINE_BREAKS)] = NEWLINE
    return read_as, is_letter


@kernel
def _find_inner_ends(texts: Text, may_end: np.ndarray, found: np.ndarray) -> None:
    for row in range(len(found)):
        is_found = False
        for char in texts.chars[texts.starts[row] : max(texts.ends[row] - 1, texts.starts[row])]:
            is_found |= may_end[min(char, BASIC_PLANE - 1)]
        found[row] = is_found


@cache
def _phrase_index(lang: str, phrases: tuple[str, ...]) -> PhraseIndex:
    return phrase_index(language(lang), phrases)[0]


def _protected_spans(texts: Text, recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
    """Return the starts and the ends of code, addresses and protected phrases, such as "Yahoo! Hỏi đáp"."""
    _, starts, ends = code_spans(texts)
    stops = set(language(recipe.lang).STOPS)
    phrases = tuple(phrase for phrase in recipe.protect if not stops.isdisjoint(phrase))
    if not phrases:
        return starts, ends
    index = _phrase_index(recipe.lang, phrases)
    analysis = language(recipe.lang).analyse(texts).analysis
    firsts, found = find_phrases(index, analysis.keys, analysis.offsets)
    lasts = firsts + index.lengths[found] - 1
    return np.append(starts, analysis.tokens.starts[firsts]), np.append(ends, analysis.tokens.ends[lasts])


def _split(texts: Text, recipe: Recipe) -> tuple[Text, np.ndarray]:
    """Return the sentences that have a letter, without the spaces around them, and the text of each."""
    read_as, is_letter = _character_tables()
    chars = read_as.take(texts.chars, mode="clip")
    (_, starts, ends), owners = language(recipe.lang).split(texts._replace(chars=chars))

    # A cut through what is protected would leave two halves that are not.
    protected_starts, protected_ends = map(np.sort, _protected_spans(texts, recipe))
    is_cut = np.searchsorted(protected_starts, starts[1:]) == np.searchsorted(protected_ends, ends[:-1], "right")
    is_first = np.ones(len(starts), np.bool_)
    is_first[1:] = is_cut | (owners[1:] != owners[:-1])
    starts = starts[is_first]
    ends = ends[np.roll(is_first, -1)]
    owners = owners[is_first]

    has_letter = count_within(is_letter[chars], starts, ends) > 0
    filled = np.flatnonzero((chars != SPACE) & (chars != NEWLINE)).astype(np.int32)
    starts = filled[np.searchsorted(filled, starts[has_letter])]
    ends = filled[np.searchsorted(filled, ends[has_letter]) - 1] + 1
    return Text(texts.chars, starts, ends), owners[has_letter]


def sentences_within(texts: Text, recipe: Recipe) -> tuple[Text, np.ndarray]:
    """Return the sentences in their order, and the text of each. A text with fewer than two counts whole, as one."""
    every_text = np.arange(texts.size)
    # Most texts have no stop but their last character, and are spared the splitter.
    has_inner_end = np.empty(texts.size, np.bool_)
    _find_inner_ends(texts, _sentence_ends(recipe.lang), has_inner_end)
    suspects = np.flatnonzero(has_inner_end)
    if not len(suspects):
        return texts, every_text

    copies = Text.from_arrow(texts.take(suspects).to_arrow())
    found, copy_of = _split(copies, recipe)
    of_several = np.flatnonzero(np.bincount(copy_of)[copy_of] > 1)
    shifts = (texts.starts[suspects] - copies.starts)[copy_of[of_several]]
    split_texts = suspects[copy_of[of_several]]
    whole_texts = np.delete(every_text, split_texts)

    owners = np.append(whole_texts, split_texts)
    starts = np.append(texts.starts[whole_texts], found.starts[of_several] + shifts)
    ends = np.append(texts.ends[whole_texts], found.ends[of_several] + shifts)
    order = np.argsort(owners, kind="stable")
    return Text(texts.chars, starts, ends).take(order), owners[order]

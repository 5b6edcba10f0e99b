"""Tell what a capital means where it stands: a sentence's start, a headline, a title, or somebody's name."""

import re
from functools import cache
from itertools import pairwise

from gecforge.pipelines.languages.vi.limits.rewording import is_in_word, key_of, pairs_around, tokens_of, word_set
from gecforge.pipelines.languages.vi.resources import data
from gecforge.pipelines.text.unicode import normal_form

_LISTS = data("limits.toml")["names"]
_SURNAMES = word_set(data("cleaning.toml")["surnames"], _LISTS["more_surnames"])
GIVEN_NAMES = word_set(_LISTS["given_names"]) | _SURNAMES
GRAMMAR_WORDS = word_set(data("common.toml")["function_words"], _LISTS["openers"], *data("word_classes.toml").values())
HEADLINE_WORDS = 4  # Fewer words that all start with a capital may well be a name.
_TITLES = word_set(_LISTS["titles"])
_KIND_OF_WORK = re.compile(rf"\b(?:{'|'.join(sorted(word_set(_LISTS['works'])))})\b")
_LONGEST_NAME = 4  # words
_NAME_REACH = 40  # characters on either side of a word that show whether it is a name
_BEFORE_SENTENCE = frozenset(".!?…:")
_LEADS_IN = frozenset("\"“‘'«([-–—•*+)/")  # These may stand before the first word of a sentence.


@cache
def _known_pairs() -> frozenset[tuple[int | None, ...]]:
    """Give the keys of each two neighbours in a name that everybody knows."""
    return frozenset(pair for name in word_set(_LISTS["well_known"]) for pair in pairwise(map(key_of, name.split())))


def is_well_known(tokens: list[str], at: int) -> bool:
    """Tell whether a word and a neighbour are part of a name that everybody knows."""
    keys = ((key_of(left), key_of(right)) for left, right in pairs_around(tokens, at))
    return any(None not in pair and pair in _known_pairs() for pair in keys)


def has_capital(tokens: list[str], at: int) -> bool:
    """Tell whether there is a token at this place, and it starts with a capital."""
    return 0 <= at < len(tokens) and tokens[at][0].isupper()


def opens_sentence(tokens: list[str], at: int) -> bool:
    """A list's number, a dash or a quotation mark may stand before the first word."""
    for before in reversed(range(at)):
        token = tokens[before]
        if token in _BEFORE_SENTENCE:
            return True
        is_label = token.isdigit() or (len(token) <= 2 and tokens[before + 1] in ")/")
        if token not in _LEADS_IN and not is_label:
            return False
    return True


def is_in_run(tokens: list[str], at: int) -> bool:
    """Tell whether a word beside this one has a capital that does not merely open the sentence."""
    return has_capital(tokens, at + 1) or (has_capital(tokens, at - 1) and not opens_sentence(tokens, at - 1))


def is_headline(tokens: list[str], at: int) -> bool:
    """Tell whether the capitals around a word say nothing, as in a headline or in a phrase that is all in capitals."""
    words = [token for token in tokens if token.isalpha()]
    if len(words) >= HEADLINE_WORDS and all(word[0].isupper() for word in words):
        return True
    pairs = pairs_around(tokens, at)
    return any(left.isupper() and right.isupper() and not (left + right).isascii() for left, right in pairs)


def is_person(tokens: list[str], at: int) -> bool:
    """Tell whether a word is in a run of capitals that opens with a surname or follows a title."""
    in_headline = is_headline(tokens, at)
    for first in range(at, max(at - _LONGEST_NAME, -1), -1):
        if not has_capital(tokens, first):
            break
        # In a headline, Lý may be half of Xử Lý, and Anh of Tiếng Anh.
        is_surname = tokens[first].lower() in _SURNAMES and has_capital(tokens, first + 1)
        if is_surname and not (in_headline and is_in_word(tokens, first)):
            return True
        has_title = any(" ".join(tokens[max(first - size, 0) : first]).lower() in _TITLES for size in (1, 2))
        if has_title and not (in_headline and (first < at or is_in_word(tokens, at))):
            return True
    return False


def ends_foreign_name(tokens: list[str], at: int) -> bool:
    """Tell whether a word in small letters is hyphenated to a name, as in Park Hang-seo."""
    word = tokens[at]
    is_hyphenated = at > 1 and tokens[at - 1] == "-" and tokens[at - 2].istitle()
    return (
        is_hyphenated and word.islower() and word.isascii() and word not in GRAMMAR_WORDS and not is_in_word(tokens, at)
    )


def was_named(word: str, prose: str) -> bool:
    """Tell whether the text so far has a person of this name."""
    prose = normal_form("NFC", prose)
    if word not in prose or word.lower() in GRAMMAR_WORDS:
        return False
    for found in re.finditer(rf"\b{re.escape(word)}\b", prose):
        before = tokens_of(prose[max(found.start() - _NAME_REACH, 0) : found.start()])
        after = tokens_of(prose[found.end() : found.end() + _NAME_REACH])
        if is_person([*before, word, *after], len(before)):
            return True
    return False


def follows_kind_of_work(tokens: list[str], at: int) -> bool:
    """Tell whether a word may open a title, of which only the first word has a capital: tội Giết người."""
    return bool(_KIND_OF_WORK.search(" ".join(tokens[:at]).lower()))

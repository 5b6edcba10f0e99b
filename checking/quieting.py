"""The marks that a Vietnamese model is never asked for, whatever it makes of the tokens."""

from collections.abc import Sequence

import numpy as np

from gecforge.checking.view import Protected, View
from gecforge.modeling.networks.tokens.model import Judged
from gecforge.pipelines.languages.vi.analysis.forms import CAPITAL, HAS_ACCENT, INNER_CAPITAL, SMALL, Forms, forms_of
from gecforge.pipelines.languages.vi.analysis.language_check import is_vietnamese
from gecforge.pipelines.languages.vi.analysis.lexicon import FIRST_SYLLABLE, identify
from gecforge.pipelines.text.batch import Tokens
from gecforge.pipelines.text.unicode import codes

_HEADLINE_WORDS = 4  # Fewer words that all start with a capital may well be a name.
_BULLET_TOKENS = 3  # as in "(a)"
_LEAST_DOUBT = 0.01  # A token that is less likely to be wrong is not worth a look at what stands before it.
_LIKELY = 0.5
_PAUSES = codes(";:")  # A comma there may well be a slip for a stop.


def _neighbours(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    """The token before each and the token after it. At an end of its sentence, that is the token itself."""
    numbers = np.arange(tokens.spans.size)
    lengths = np.diff(tokens.offsets)
    return (
        np.maximum(numbers - 1, np.repeat(tokens.offsets[:-1], lengths)),
        np.minimum(numbers + 1, np.repeat(tokens.offsets[1:] - 1, lengths)),
    )


def _count_in_sentence(tokens: Tokens, flags: np.ndarray) -> np.ndarray:
    """For each token: how many of its sentence's tokens have the flag."""
    return np.repeat(np.diff(np.append(0, flags.cumsum())[tokens.offsets]), np.diff(tokens.offsets))


def _in_headlines(tokens: Tokens, shapes: np.ndarray) -> np.ndarray:
    """For each token: whether it is in a run of words in capitals, or in a sentence that starts no word without one."""
    has_capital = shapes & CAPITAL > 0
    is_upper = has_capital & ((shapes & INNER_CAPITAL > 0) | (tokens.spans.ends - tokens.spans.starts == 1))
    beside_upper = [is_upper[others] & (others != np.arange(len(shapes))) for others in _neighbours(tokens)]
    is_title = (_count_in_sentence(tokens, has_capital) >= _HEADLINE_WORDS) | (_count_in_sentence(tokens, is_upper) > 0)
    return (is_upper & np.any(beside_upper, axis=0)) | (
        is_title & (_count_in_sentence(tokens, shapes & SMALL > 0) == 0)
    )


def _in_other_languages(tokens: Tokens, forms: Forms) -> np.ndarray:
    """For each token. The corpus's check passes over capitalised words, and so takes "Trời mu7a." for foreign."""
    is_accented_syllable = (forms.shapes & HAS_ACCENT > 0) & (identify(forms)[0] >= FIRST_SYLLABLE)
    words = _count_in_sentence(tokens, forms.shapes & (CAPITAL | SMALL) > 0)
    is_half_vietnamese = 2 * _count_in_sentence(tokens, is_accented_syllable) >= np.maximum(words, 1)
    return ~(np.repeat(is_vietnamese(tokens), np.diff(tokens.offsets)) | is_half_vietnamese)


def _in_lists(judged: Judged, shapes: np.ndarray, lacks_capital: np.ndarray, view: View) -> np.ndarray:
    """For each token: whether it is an item's letter, as in "a)", or the small letter that opens an item or a cell.

    A name of several syllables still needs its capitals there.
    """
    tokens = judged.tokens
    starts = tokens.spans.starts
    lengths = np.diff(tokens.offsets)
    firsts = np.repeat(tokens.offsets[:-1], lengths)
    ends = np.repeat(tokens.offsets[1:], lengths)
    is_early = np.arange(len(shapes)) - firsts <= _BULLET_TOKENS
    is_suspect = is_early & lacks_capital & (shapes & CAPITAL == 0) & (judged.confidence > _LEAST_DOUBT)
    found = np.zeros(len(shapes), np.bool_)
    for at in np.flatnonzero(is_suspect).tolist():
        following = range(at + 1, min(firsts[at] + _BULLET_TOKENS + 1, ends[at]))
        is_bullet = any(view.opens_item(starts[later]) for later in following)
        is_name = at + 1 < ends[at] and lacks_capital[at + 1] and judged.confidence[at + 1] > _LIKELY
        found[at] = is_bullet or (view.opens_item(starts[at]) and not is_name)
    return found


def unwanted_marks(judged: Judged, types: Sequence[str], view: View, goes_on: np.ndarray) -> np.ndarray:
    """For each token. `types` has the type of each label, and `goes_on` marks the sentences after a broken line."""
    tokens = judged.tokens
    _, starts, ends = tokens.spans
    lengths = np.diff(tokens.offsets)
    forms = forms_of(tokens.spans)
    before, after = _neighbours(tokens)

    def is_guessed(error_type: str) -> np.ndarray:
        return np.equal(types, error_type)[judged.guesses]

    def is_beside(reason: Protected) -> np.ndarray:
        return view.holds(starts[before], ends[after], reason)

    opens_broken_line = np.repeat(goes_on, lengths) & (before == np.arange(len(before)))
    # A sentence ends so only where its line does, as in a list or before one.
    leads_to_next_line = (after == np.arange(len(after))) & np.isin(tokens.spans.chars[starts], _PAUSES)
    return (
        _in_other_languages(tokens, forms)  # To a network, that is one error after another.
        | view.holds(starts, ends)
        # The name that stands in for an address may not suit the grammar around it, but it excuses no typo.
        | (is_beside(Protected.NAME) & ~is_guessed("syllable"))
        | ((is_beside(Protected.MARKUP) | leads_to_next_line) & is_guessed("punctuation"))
        | (is_beside(Protected.TERM) & is_guessed("order"))
        | ((_in_headlines(tokens, forms.shapes) | opens_broken_line) & is_guessed("capital"))
        | _in_lists(judged, forms.shapes, is_guessed("capital"), view)
    )

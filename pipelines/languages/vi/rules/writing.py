"""Write an error in the hand of its sentence, so that only the error itself gives it away."""

import numpy as np

from gecforge.pipelines.languages.vi.analysis.letters import codes, composed, lower, part, upper
from gecforge.pipelines.languages.vi.analysis.lexicon import TONE_FIRST, TONE_LAST
from gecforge.pipelines.languages.vi.rules.guards import Usage
from gecforge.pipelines.languages.vi.rules.sites import Sites, bounds, has_capital
from gecforge.pipelines.text.changes import Changes, commit, draft
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import uniform_draw

_A, _E, _O, _Q, _U, _Y = codes("aeoquy")
_PLACEMENT_SALT = -1


@helper
def write(letters: np.ndarray, length: int, chars: np.ndarray, capital: bool) -> int:
    """Add a word to a draft in lower case, but for its first letter if `capital`. Returns the draft's new length."""
    for at in range(len(chars)):
        letters[length + at] = upper(lower(chars[at])) if capital and at == 0 else lower(chars[at])
    return length + len(chars)


@helper
def _decompose(letters: np.ndarray, length: int) -> int:
    """Write a draft's accents as combining marks. It is rewritten in place, from its end."""
    marks = 0
    for at in range(length):
        marks += (part(letters[at], 1) > 0) + (part(letters[at], 2) > 0)
    written = length + marks
    for at in range(length - 1, -1, -1):
        char = letters[at]
        for index in range(2, -1, -1):
            if part(char, index):
                written -= 1
                letters[written] = part(char, index)
    return length + marks


@helper
def _puts_tone_last(sites: Sites, usage: Usage, row: int, at: int, key: int) -> bool:
    """Whether this writer has hoà for hòa: as in this token, else as in the sentence, else as often as the corpus."""
    start, end = bounds(sites, row)
    way = sites.ways[at]
    for other in range(start, end):
        if way != TONE_FIRST and way != TONE_LAST:
            way = sites.ways[other]
    return way == TONE_LAST or (way != TONE_FIRST and uniform_draw(key, _PLACEMENT_SALT) < usage.tone_last_share)


@helper
def _has_two_placements(letters: np.ndarray, length: int) -> bool:
    """Whether a draft ends in oa, oe or uy with the tone on the first of the two."""
    if length < 2 or not part(letters[length - 2], 1) or (length > 2 and lower(letters[length - 3]) == _Q):
        return False
    toned = letters[length - 2]
    last = letters[length - 1]
    glide = lower(part(toned, 0))
    is_open_rhyme = (glide == _O and (last == _A or last == _E)) or (glide == _U and last == _Y)
    # Every tone goes on y, and no other mark does.
    has_only_a_tone = not part(toned, 2) and composed(_Y, part(toned, 1)) > 0
    return is_open_rhyme and has_only_a_tone


@helper
def replace_syllable(
    sites: Sites, usage: Usage, changes: Changes, site: tuple[int, int], result: np.ndarray, rule: int, key: int
) -> None:
    """Put `result` in place of the token at a site, which is (row, token), in its case, tone placement and form."""
    row, at = site
    letters = draft(changes, row)
    length = write(letters, 0, result, has_capital(sites, at))
    if _has_two_placements(letters, length) and _puts_tone_last(sites, usage, row, at, key):
        toned = letters[length - 2]
        letters[length - 2] = part(toned, 0)
        letters[length - 1] = composed(letters[length - 1], part(toned, 1))
    if sites.is_decomposed[row]:
        length = _decompose(letters, length)
    commit(changes, row, sites.tokens.spans.starts[at], sites.tokens.spans.ends[at], length, rule)

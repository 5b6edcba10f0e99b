"""Syllable errors: a syllable miswritten, joined to the next, split, doubled or begun twice."""

import numpy as np

from gecforge.pipelines.languages.protocol import ANOTHER_WORD, FITS_NEIGHBOURS, NAME
from gecforge.pipelines.languages.vi.analysis.forms import INNER_CAPITAL, form
from gecforge.pipelines.languages.vi.analysis.letters import MARK, codes, kind
from gecforge.pipelines.languages.vi.analysis.lexicon import (
    FIRST_SYLLABLE,
    FOREIGN,
    JOINABLE,
    REPEATABLE,
    id_of,
    is_word,
    listed,
)
from gecforge.pipelines.languages.vi.rules.candidates import SLIP_COUNT, Candidates
from gecforge.pipelines.languages.vi.rules.catalogue import rule_index
from gecforge.pipelines.languages.vi.rules.guards import (
    ACCEPTED_SPELLING,
    ALLOWED,
    REPEATS,
    Usage,
    is_attested,
    is_known_pair,
    judge_swap,
    seen,
)
from gecforge.pipelines.languages.vi.rules.sites import (
    TRIES,
    Sites,
    bounds,
    chars_of,
    has_capital,
    id_at,
    is_clear,
    is_free,
    is_free_syllable,
)
from gecforge.pipelines.languages.vi.rules.writing import replace_syllable, write
from gecforge.pipelines.text.changes import Changes, commit, draft, refuse
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.drawing import draw
from gecforge.pipelines.text.hashing import mix, uniform_draw

_JOINED = rule_index("joined")
_SPLIT = rule_index("split")
_DOUBLED = rule_index("doubled")
_STRAY_KEY = rule_index("stray-key")
_FALSE_START = rule_index("false-start")
_SLIP_IN_NAME = rule_index("slip-in-name")
# The slips that a name is given, each as likely as it is often listed.
_NAME_SLIPS = tuple(
    rule_index(name)
    for name in (
        *("tone-dropped", "tone-wrong") * 2,
        *("hoi-nga", "tone-misplaced", "mark-dropped", "final-regional", "letter-dropped", "letter-doubled"),
    )
)
# Telex's accent keys, which stay as letters when they are struck twice, and the keys just above the space bar.
_STRAY_KEYS = tuple(codes("sfrxjwdcvbnm"))
_STRAYS_FIRST = 0.4  # the share of stray keys that come before the syllable
_SPACE = ord(" ")


@helper
def _id_of(usage: Usage, chars: np.ndarray, start: int, end: int) -> int:
    _, lowered, _ = form(chars, start, end)
    return id_of(usage.words, lowered)


@helper
def _fits_neighbour(usage: Usage, left: int, new: int, right: int) -> bool:
    fits_left = left >= FIRST_SYLLABLE and is_attested(usage, left, new, 0)
    fits_right = right >= FIRST_SYLLABLE and is_attested(usage, new, right, 0)
    return new >= FIRST_SYLLABLE and (fits_left or fits_right)


@helper
def _miswrite(
    sites: Sites, usage: Usage, table: Candidates, changes: Changes, site: tuple[int, int], rule: int, key: int
) -> bool:
    """Make a slip. Any spelling may be somebody's name, so one in a name must make no pair that people write."""
    row, at = site
    slip = _NAME_SLIPS[int(uniform_draw(key, 0) * len(_NAME_SLIPS))] if rule == _SLIP_IN_NAME else rule
    cell = sites.ids[at] * SLIP_COUNT + slip
    chosen = draw(table.weights, table.offsets[cell], table.offsets[cell + 1], key, 1)
    if chosen < 0:
        return False
    left = id_at(sites, row, at - 1)
    right = id_at(sites, row, at + 1)
    verdict = judge_swap(usage, left, sites.ids[at], table.targets[chosen], right)
    if rule == _SLIP_IN_NAME and _fits_neighbour(usage, left, table.targets[chosen], right):
        verdict = FITS_NEIGHBOURS
    if verdict != ALLOWED:
        return refuse(changes, rule, verdict)
    replace_syllable(sites, usage, changes, site, chars_of(table.results, chosen), rule, key)
    return True


@helper
def _join(sites: Sites, usage: Usage, changes: Changes, row: int, at: int) -> bool:
    if has_capital(sites, at + 1):
        return False
    if listed(usage.words, sites.ids[at], sites.ids[at + 1]) & JOINABLE:
        return refuse(changes, _JOINED, ACCEPTED_SPELLING)
    spans = sites.tokens.spans
    letters = draft(changes, row)
    length = write(letters, 0, chars_of(spans, at), has_capital(sites, at))
    length = write(letters, length, chars_of(spans, at + 1), False)
    if _id_of(usage, letters, 0, length) != FOREIGN:
        return refuse(changes, _JOINED, ANOTHER_WORD)
    commit(changes, row, spans.starts[at], spans.ends[at + 1], length, _JOINED)
    return True


@helper
def _cut_in(chars: np.ndarray, key: int) -> int:
    """A random place inside a syllable, or 0 if there is none or it would part a letter from its accent."""
    cut = 1 + int(uniform_draw(key, 1) * (len(chars) - 1))
    return 0 if cut >= len(chars) or kind(chars[cut]) & MARK else cut


@helper
def _split(sites: Sites, usage: Usage, changes: Changes, row: int, at: int, key: int) -> bool:
    spans = sites.tokens.spans
    chars = chars_of(spans, at)
    cut = _cut_in(chars, key)
    if not cut:
        return False
    first = _id_of(usage, chars, 0, cut)
    second = _id_of(usage, chars, cut, len(chars))
    if min(first, second) > FOREIGN and is_attested(usage, first, second, 0):
        return refuse(changes, _SPLIT, ANOTHER_WORD)
    letters = draft(changes, row)
    write(letters, 0, chars[:cut], has_capital(sites, at))
    letters[cut] = _SPACE
    length = write(letters, cut + 1, chars[cut:], False)
    commit(changes, row, spans.starts[at], spans.ends[at], length, _SPLIT)
    return True


@helper
def _may_repeat(usage: Usage, left: int, word: int, right: int) -> bool:
    """A free word said twice is often a softened adjective or a plural. Half a compound never is."""
    if word == left or word == right or listed(usage.words, word, word) & REPEATABLE:
        return True
    if is_attested(usage, word, word, max(seen(usage, left, word), seen(usage, word, right))):
        return True
    return not (
        is_word(usage.words, left, word) or is_word(usage.words, word, right) or usage.words.is_function_word[word]
    )


@helper
def _double(sites: Sites, usage: Usage, changes: Changes, row: int, at: int) -> bool:
    if _may_repeat(usage, id_at(sites, row, at - 1), sites.ids[at], id_at(sites, row, at + 1)):
        return refuse(changes, _DOUBLED, REPEATS)
    spans = sites.tokens.spans
    letters = draft(changes, row)
    letters[0] = _SPACE
    length = write(letters, 1, chars_of(spans, at), False)
    commit(changes, row, spans.ends[at], spans.ends[at], length, _DOUBLED)
    return True


@helper
def _add_stray_key(sites: Sites, usage: Usage, changes: Changes, row: int, at: int, key: int) -> bool:
    """One more letter at either end: chínhj, bghi."""
    spans = sites.tokens.spans
    stray = _STRAY_KEYS[int(uniform_draw(key, 1) * len(_STRAY_KEYS))]
    comes_first = uniform_draw(key, 2) < _STRAYS_FIRST and not has_capital(sites, at)
    letters = draft(changes, row)
    length = write(letters, int(comes_first), chars_of(spans, at), has_capital(sites, at))
    if comes_first:
        letters[0] = stray
    else:
        letters[length] = stray
        length += 1
    if _id_of(usage, letters, 0, length) != FOREIGN:
        return refuse(changes, _STRAY_KEY, ANOTHER_WORD)
    commit(changes, row, spans.starts[at], spans.ends[at], length, _STRAY_KEY)
    return True


@helper
def _start_twice(sites: Sites, usage: Usage, changes: Changes, row: int, at: int, key: int) -> bool:
    """A syllable is begun, left, and typed again: ph phản."""
    spans = sites.tokens.spans
    chars = chars_of(spans, at)
    cut = _cut_in(chars, key)
    if not cut or has_capital(sites, at):
        return False
    begun = _id_of(usage, chars, 0, cut)
    if begun >= FIRST_SYLLABLE and (
        is_attested(usage, begun, sites.ids[at], 0) or is_attested(usage, id_at(sites, row, at - 1), begun, 0)
    ):
        return refuse(changes, _FALSE_START, FITS_NEIGHBOURS)
    letters = draft(changes, row)
    write(letters, 0, chars[:cut], False)
    letters[cut] = _SPACE
    commit(changes, row, spans.starts[at], spans.starts[at], cut + 1, _FALSE_START)
    return True


@helper
def _is_in_known_name(sites: Sites, usage: Usage, row: int, at: int) -> bool:
    """Whether a syllable with a capital is one that readers know with its neighbour: Bắc Giang, Nghị quyết."""
    if sites.protection[at] != NAME or not has_capital(sites, at) or sites.shapes[at] & INNER_CAPITAL:
        return False
    ends_name = is_known_pair(usage, id_at(sites, row, at - 1), sites.ids[at]) and has_capital(sites, at - 1)
    return ends_name or is_known_pair(usage, sites.ids[at], id_at(sites, row, at + 1))


@helper
def _apply_to_names(sites: Sites, usage: Usage, table: Candidates, changes: Changes, row: int, key: int) -> bool:
    start, end = bounds(sites, row)
    for at in range(start, end):
        sites.weights[at] = _is_in_known_name(sites, usage, row, at)
    for attempt in range(TRIES):
        at = draw(sites.weights, start, end, key, attempt)
        if at < 0:
            break
        if is_clear(sites, changes, row, at, at) and _miswrite(
            sites, usage, table, changes, (row, at), _SLIP_IN_NAME, mix(key, TRIES + attempt)
        ):
            return True
    return False


@helper
def misspell(sites: Sites, usage: Usage, table: Candidates, changes: Changes, row: int, rule: int, key: int) -> bool:
    """Try one rule at a few sites of a sentence."""
    if rule == _SLIP_IN_NAME:
        return _apply_to_names(sites, usage, table, changes, row, key)
    start, end = bounds(sites, row)
    for at in range(start, end):
        proneness = table.proneness[rule, sites.ids[at]] if rule < SLIP_COUNT else 1.0
        sites.weights[at] = is_free_syllable(sites, at) * proneness
    for attempt in range(TRIES):
        at = draw(sites.weights, start, end, key, attempt)
        if at < 0:
            break
        sites.weights[at] = 0
        if not is_free(sites, changes, row, at, at + 1 if rule == _JOINED else at):
            continue
        site_key = mix(key, TRIES + attempt)
        if rule < SLIP_COUNT:
            is_made = _miswrite(sites, usage, table, changes, (row, at), rule, site_key)
        elif rule == _JOINED:
            is_made = _join(sites, usage, changes, row, at)
        elif rule == _SPLIT:
            is_made = _split(sites, usage, changes, row, at, site_key)
        elif rule == _STRAY_KEY:
            is_made = _add_stray_key(sites, usage, changes, row, at, site_key)
        elif rule == _FALSE_START:
            is_made = _start_twice(sites, usage, changes, row, at, site_key)
        else:
            is_made = _double(sites, usage, changes, row, at)
        if is_made:
            return True
    return False

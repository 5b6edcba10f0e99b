"""Syllable errors: a syllable miswritten, joined to the next, split or doubled."""

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import form
from gecforge.pipelines.languages.vi.analysis.letters import MARK, codes, composed, kind, lower, part
from gecforge.pipelines.languages.vi.analysis.lexicon import (
    FOREIGN,
    JOINABLE,
    REPEATABLE,
    TONE_FIRST,
    TONE_LAST,
    listed,
)
from gecforge.pipelines.languages.vi.rules.candidates import DOUBLED, GROUPS, JOINED, SPLIT, Candidates
from gecforge.pipelines.languages.vi.rules.guards import (
    ACCEPTED_SPELLING,
    ALLOWED,
    ANOTHER_WORD,
    REPEATS,
    Evidence,
    fits,
    is_word,
    judge_swap,
    refuses,
    seen,
)
from gecforge.pipelines.languages.vi.rules.sites import (
    TRIES,
    Sites,
    bounds,
    chars_of,
    draw,
    has_capital,
    id_at,
    is_free,
    typed_alike,
    write,
)
from gecforge.pipelines.text.changes import Changes, commit, draft
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import MISSING, chance, lookup, mix

_A, _E, _O, _Q, _U, _Y, _SPACE = codes("aeoquy ")


@helper
def _id_of(evidence: Evidence, chars: np.ndarray, start: int, end: int) -> int:
    found = lookup(evidence.words.table, form(chars, start, end)[1])
    return FOREIGN if found == MISSING else found >> 2


@helper
def _puts_tone_last(sites: Sites, evidence: Evidence, row: int, at: int, key: int) -> bool:
    """Whether this writer has hoà for hòa: as in this token, else as in the sentence, else as often as the corpus."""
    start, end = bounds(sites, row)
    way = sites.ways[at]
    for other in range(start, end):
        if way != TONE_FIRST and way != TONE_LAST:
            way = sites.ways[other]
    return way == TONE_LAST or (way != TONE_FIRST and chance(key, -1) < evidence.tone_last_share)


@helper
def _has_two_placements(letters: np.ndarray, length: int) -> bool:
    if length < 2 or not part(letters[length - 2], 1) or (length > 2 and lower(letters[length - 3]) == _Q):
        return False
    toned, last = letters[length - 2], letters[length - 1]
    glide, mark = lower(part(toned, 0)), part(toned, 1)
    is_open_rhyme = (glide == _O and (last == _A or last == _E)) or (glide == _U and last == _Y)
    # Every tone goes on y, and no other mark does.
    return is_open_rhyme and not part(toned, 2) and composed(_Y, mark) > 0


@helper
def _miswrite(
    sites: Sites, evidence: Evidence, table: Candidates, changes: Changes, row: int, at: int, group: int, key: int
) -> bool:
    cell = sites.ids[at] * GROUPS + group
    chosen = draw(table.weights, table.offsets[cell], table.offsets[cell + 1], key, 1)
    left, right = id_at(sites, row, at - 1), id_at(sites, row, at + 1)
    if refuses(changes, judge_swap(evidence, left, sites.ids[at], table.targets[chosen], right)):
        return False
    letters, spans = draft(changes, row), sites.tokens.spans
    length = write(letters, 0, chars_of(table.results, chosen), has_capital(sites, at))
    if _has_two_placements(letters, length) and _puts_tone_last(sites, evidence, row, at, key):
        toned = letters[length - 2]
        letters[length - 2], letters[length - 1] = part(toned, 0), composed(letters[length - 1], part(toned, 1))
    commit(
        changes, row, spans.starts[at], spans.ends[at], typed_alike(sites, row, letters, length), table.rules[chosen]
    )
    return True


@helper
def _join(sites: Sites, evidence: Evidence, changes: Changes, row: int, at: int) -> bool:
    letters, spans = draft(changes, row), sites.tokens.spans
    length = write(letters, 0, chars_of(spans, at), has_capital(sites, at))
    length = write(letters, length, chars_of(spans, at + 1), False)
    verdict = ANOTHER_WORD if _id_of(evidence, letters, 0, length) != FOREIGN else ALLOWED
    if listed(evidence.words, sites.ids[at], sites.ids[at + 1]) & JOINABLE:
        verdict = ACCEPTED_SPELLING
    if refuses(changes, verdict):
        return False
    commit(changes, row, spans.starts[at], spans.ends[at + 1], length, JOINED)
    return True


@helper
def _split(sites: Sites, evidence: Evidence, changes: Changes, row: int, at: int, key: int) -> bool:
    letters, spans = draft(changes, row), sites.tokens.spans
    chars = chars_of(spans, at)
    cut = 1 + int(chance(key, 1) * (len(chars) - 1))
    if cut >= len(chars) or kind(chars[cut]) & MARK:
        return False
    first, second = _id_of(evidence, chars, 0, cut), _id_of(evidence, chars, cut, len(chars))
    if refuses(changes, ANOTHER_WORD if min(first, second) > FOREIGN and fits(evidence, first, second, 0) else ALLOWED):
        return False
    letters[write(letters, 0, chars[:cut], has_capital(sites, at))] = _SPACE
    commit(changes, row, spans.starts[at], spans.ends[at], write(letters, cut + 1, chars[cut:], False), SPLIT)
    return True


@helper
def _double(sites: Sites, evidence: Evidence, changes: Changes, row: int, at: int) -> bool:
    word, left, right = sites.ids[at], id_at(sites, row, at - 1), id_at(sites, row, at + 1)
    # A free word said twice is often a softened adjective or a plural. Half a compound never is.
    is_bound = is_word(evidence, left, word) or is_word(evidence, word, right)
    usual = max(seen(evidence, left, word), seen(evidence, word, right))
    repeats = word == left or word == right or listed(evidence.words, word, word) & REPEATABLE > 0
    may_repeat = repeats or fits(evidence, word, word, usual) or not (is_bound or evidence.words.is_function_word[word])
    if refuses(changes, REPEATS if may_repeat else ALLOWED):
        return False
    letters, spans = draft(changes, row), sites.tokens.spans
    letters[0] = _SPACE
    commit(changes, row, spans.ends[at], spans.ends[at], write(letters, 1, chars_of(spans, at), False), DOUBLED)
    return True


@helper
def _apply(
    sites: Sites, evidence: Evidence, table: Candidates, changes: Changes, row: int, rule: int, key: int
) -> bool:
    start, end = bounds(sites, row)
    for at in range(start, end):
        sites.weights[at] = sites.is_editable[at] * (table.proneness[rule, sites.ids[at]] if rule < GROUPS else 1.0)
    for attempt in range(TRIES):
        at, own_key = draw(sites.weights, start, end, key, attempt), mix(key, TRIES + attempt)
        if at < 0:
            break
        sites.weights[at] = 0
        if not is_free(sites, changes, row, at, at + (rule == JOINED)):
            continue
        if rule < GROUPS:
            done = _miswrite(sites, evidence, table, changes, row, at, rule, own_key)
        elif rule == JOINED:
            done = not has_capital(sites, at + 1) and _join(sites, evidence, changes, row, at)
        elif rule == SPLIT:
            done = _split(sites, evidence, changes, row, at, own_key)
        else:
            done = _double(sites, evidence, changes, row, at)
        if done:
            return True
    return False


@kernel
def misspell(
    sites: Sites,
    evidence: Evidence,
    table: Candidates,
    untried: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
    changes: Changes,
) -> None:
    """Draw a rule by its weight, then a site, then a result. A rule that finds no site gives way to another."""
    for index in range(len(rows)):
        for rule in range(len(untried)):
            untried[rule] = table.mix[rule]
        for attempt in range(len(untried)):
            rule = draw(untried, 0, len(untried), keys[index], attempt)
            if rule < 0 or _apply(sites, evidence, table, changes, rows[index], rule, mix(keys[index], -1 - rule)):
                break
            untried[rule] = 0

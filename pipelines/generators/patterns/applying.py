"""The engine's kernel: for each row, draw a group of patterns, find its sites, and change the first that is allowed."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.generators.patterns.compiled_patterns import UNGUARDED, group_bit, wide
from gecforge.pipelines.generators.patterns.guards import ALLOWED, Span, is_protected, judge, phrase_at
from gecforge.pipelines.generators.patterns.letters import is_capital
from gecforge.pipelines.generators.patterns.matching import (
    FORWARDS,
    Record,
    Search,
    Sentence,
    matches,
    may_match,
    next_boundary,
    word_class,
)
from gecforge.pipelines.generators.patterns.phrases import scan
from gecforge.pipelines.generators.patterns.writing import is_unchanged, trimmed, write
from gecforge.pipelines.languages.bigrams import Bigrams
from gecforge.pipelines.languages.notation import REPLACE, REVERSE, SWAP, TWICE
from gecforge.pipelines.languages.protocol import PROTECTED, WRITINGS, Analysis
from gecforge.pipelines.text.changes import LONGEST_CHANGE, Changes, commit, draft, is_untouched, refuse
from gecforge.pipelines.text.compiled import helper, kernel, prefetch_all
from gecforge.pipelines.text.drawing import draw
from gecforge.pipelines.text.hashing import MISSING, lookup, mix, pair, uniform_draw

CODED = -1  # in place of a group: the language's coded rules, which the caller runs
# Why the kernel left a row.
FINISHED, NEEDS_TAGS, NEEDS_CODED_RULES = range(3)
SITES_TRIED = 4  # of one group, before the next is drawn
_OUTPUTS_TRIED = 8  # at one site
WIDEST_SEARCH = 2000  # tokens. Of a longer line, each search takes a random stretch
_ROWS_AHEAD = 2  # how early a row is fetched from memory
_UNTAGGED = -1  # in place of a number of sites

SITE = np.dtype(
    [("rank", np.float64), ("pattern", np.int64), ("first", np.int64), ("turn", np.int64), ("end", np.int64)]
)


class Context(NamedTuple):
    """What the kernel needs beside the patterns."""

    bigrams: Bigrams
    output_units: np.ndarray  # [output, (first, last)]: the units at the ends of its phrase, or MISSING
    first_rule: int  # the number that `Changes.rules` gives to the patterns' rule 0
    rule_types: np.ndarray  # by that number
    is_spaced: bool


class Task(NamedTuple):
    """One more error is wanted in each of some rows."""

    rows: np.ndarray
    keys: np.ndarray
    groups: np.ndarray  # those to choose from
    untried: np.ndarray  # [row, choice]: its weight, which the kernel sets to 0 when it has been tried
    rates: np.ndarray  # by pattern: the probability that a site is considered. Sites with a higher one also come first
    outcomes: np.ndarray  # by row
    sites: np.ndarray  # of SITE: room for the best ones


@helper
def _is_free(search: Search, context: Context, sentence: Sentence, pattern: Record, changes: Changes) -> bool:
    """Whether the last match is clear of earlier changes, any of which could make this one right.

    None may be in or beside the span. One of the same type may not be anywhere in the match: it could mend a pair.
    """
    tokens = search.analysis.tokens
    places = search.places
    row = sentence.row
    before = tokens.starts[max(places[pattern.first] - 1, sentence.start)]
    after = tokens.ends[min(places[pattern.end], sentence.end - 1)]
    match_start = tokens.starts[max(places[0], sentence.start)]
    match_end = tokens.ends[min(places[pattern.size], sentence.end) - 1]
    error_type = context.rule_types[context.first_rule + pattern.rule]
    for at in range(changes.counts[row]):
        is_in_match = changes.starts[row, at] <= match_end and match_start <= changes.ends[row, at]
        if is_in_match and context.rule_types[changes.rules[row, at]] == error_type:
            return False
    return is_untouched(changes, row, before, after)


@helper
def _keep_site(sites: np.ndarray, count: int, rank: float, number: int, pattern: Record, places: np.ndarray) -> int:
    """Put a site among the best so far, which are in order of rank. Returns how many there are now."""
    at = min(count, len(sites) - 1)
    while at and sites[at - 1].rank > rank:
        sites[at] = sites[at - 1]
        at -= 1
    site = sites[at]
    site.rank = rank
    site.pattern = number
    site.first = places[pattern.first]
    site.turn = places[pattern.turn]
    site.end = places[pattern.end]
    return min(count + 1, len(sites))


@helper
def _patterns_anchored(search: Search, sentence: Sentence, group: int, position: int, phrase: int) -> int:
    """The list of a group's patterns whose anchor may be this phrase or, for MISSING, the word here. Or MISSING."""
    if phrase != MISSING:
        return lookup(search.compiled.by_phrase, pair(group, phrase))
    if not search.compiled.needs_tags[group] or not search.analysis.opens_word[position]:
        return MISSING
    length = next_boundary(search.analysis, sentence, position, FORWARDS) - position
    return search.compiled.by_class[group, word_class(search, position, length)]


class _Anchor(NamedTuple):
    """A place from which some patterns might match."""

    position: int
    phrase: int  # the listed phrase that starts there, or MISSING for the word's class
    patterns: int  # their list in `CompiledPatterns.listed`


@helper
def _add_sites(
    search: Search,
    context: Context,
    task: Task,
    sentence: Sentence,
    anchor: _Anchor,
    count: int,
    key: int,
    changes: Changes,
) -> int:
    """Add one anchor's sites to the `count` that are in `task.sites`. Returns the new count, or _UNTAGGED.

    Each possible site gets a random rank first, and is matched only if that would put it among the best.
    """
    compiled = search.compiled
    for at in range(compiled.list_offsets[anchor.patterns], compiled.list_offsets[anchor.patterns + 1]):
        number = compiled.listed[at]
        drawn = uniform_draw(key, pair(number, anchor.position - sentence.start))
        worst_rank = task.sites[-1].rank if count == len(task.sites) else 1.0
        if drawn >= worst_rank * task.rates[number]:
            continue
        pattern = compiled.patterns[number]
        if pattern.whole_words and not search.analysis.is_tagged[sentence.row]:
            if may_match(search, sentence, pattern, anchor.position, anchor.phrase):
                return _UNTAGGED
            continue
        is_match = matches(search, sentence, pattern, anchor.position, anchor.phrase)
        if is_match and _is_free(search, context, sentence, pattern, changes):
            count = _keep_site(task.sites, count, drawn / task.rates[number], number, pattern, search.places)
    return count


@helper
def _list_starts(search: Search, sentence: Sentence, group: int, key: int) -> int:
    """Fill `search.starts` with the positions where one of a group's anchors may be. Returns how many."""
    bit = group_bit(group)
    by_class = search.compiled.needs_tags[group]
    first = sentence.start + int(uniform_draw(key, -1) * max(sentence.end - sentence.start - WIDEST_SEARCH + 1, 0))
    count = 0
    for position in range(first, min(first + WIDEST_SEARCH, sentence.end)):
        search.starts[count] = position  # It is kept only if the count grows, which needs no branch.
        count += ((search.token_groups[position] & bit) != 0) | (by_class & search.analysis.opens_word[position])
    return count


@helper
def _find_sites(
    search: Search, context: Context, task: Task, sentence: Sentence, group: int, key: int, changes: Changes
) -> int:
    """Fill `task.sites` with a few of a group's sites, drawn from all. Returns how many, or _UNTAGGED."""
    by_class = search.compiled.needs_tags[group]
    if by_class and not search.analysis.is_tagged[sentence.row]:
        return _UNTAGGED
    bit = group_bit(group)
    if not by_class and not search.row_groups[sentence.row] & bit:
        return 0
    count = 0
    for position in search.starts[: _list_starts(search, sentence, group, key)]:
        has_anchor = (search.token_groups[position] & bit) != 0
        phrase = wide(search.found.starting[position] if has_anchor else MISSING)
        while True:  # Each phrase that starts here, and then the word's class.
            anchored = _patterns_anchored(search, sentence, group, position, phrase)
            if anchored != MISSING:
                anchor = _Anchor(wide(position), phrase, wide(anchored))
                count = _add_sites(search, context, task, sentence, anchor, count, key, changes)
                if count == _UNTAGGED:
                    return _UNTAGGED
            if phrase == MISSING:
                break
            phrase = search.phrases.shorter_starting[phrase]
    return count


@helper
def _can_take(analysis: Analysis, span: Span, action: int, phrase_length: int) -> bool:
    """Whether an action has something to work on, and a change has room for its result and a space."""
    if action == REPLACE:
        return phrase_length < LONGEST_CHANGE and (phrase_length > 0 or span.first < span.end)
    if span.first == span.end or (action in (SWAP, REVERSE) and not span.first < span.turn < span.end):
        return False
    return analysis.tokens.ends[span.end - 1] - analysis.tokens.starts[span.first] < LONGEST_CHANGE


@helper
def _change(search: Search, context: Context, sentence: Sentence, site: Record, key: int, changes: Changes) -> bool:
    """Make one of a site's outputs. If guards refuse them all, that counts as one refusal."""
    compiled = search.compiled
    analysis = search.analysis
    pattern = compiled.patterns[site.pattern]
    rule = context.first_rule + pattern.rule
    letters = draft(changes, sentence.row)
    first_drawn = int(uniform_draw(key, 0) * pattern.output_count)
    refusal = ALLOWED
    for attempt in range(min(pattern.output_count, _OUTPUTS_TRIED)):
        number = pattern.outputs + (first_drawn + attempt) % pattern.output_count
        output = compiled.outputs[number]
        action = output.action
        spelling = WRITINGS * number + analysis.writing[sentence.row]
        phrase = compiled.letters[compiled.letter_offsets[spelling] : compiled.letter_offsets[spelling + 1]]
        span = Span(site.first, site.first + 1 if action == REVERSE else site.turn, site.end)
        if not _can_take(analysis, span, action, len(phrase)):
            continue
        written = write(analysis, sentence, span, action, phrase, output.is_exact, context.is_spaced, letters)
        if is_unchanged(analysis.tokens.chars, written, letters):
            continue
        if pattern.guard != UNGUARDED and output.phrase != MISSING and output.phrase == phrase_at(search, span):
            continue  # It is only another accepted spelling.
        verdict = PROTECTED
        if not is_protected(analysis, sentence, span, action, pattern.changes_names):
            verdict = judge(search, context.bigrams, sentence, pattern, span, output, context.output_units[number])
        if verdict != ALLOWED:
            refusal = verdict
            continue
        if action not in (SWAP, REVERSE, TWICE):
            written = trimmed(analysis.tokens.chars, written, letters, pattern.may_leave_gap)
        commit(changes, sentence.row, written.start, written.end, written.length, rule)
        return True
    return refusal != ALLOWED and refuse(changes, rule, refusal)


@helper
def _scan_row(search: Search, sentence: Sentence) -> None:
    """Find a row's phrases and note whose anchors they are, so that most groups and tokens need no search at all."""
    scan(search.phrases, search.analysis.keys, sentence.start, sentence.end, search.found)
    tokens = search.analysis.tokens
    for position in range(sentence.start, sentence.end):
        search.has_capital[position] = is_capital(tokens.chars[tokens.starts[position]])
        phrase = search.found.starting[position]
        search.token_groups[position] = 0 if phrase == MISSING else search.compiled.anchored_groups[phrase]
        search.row_groups[sentence.row] |= search.token_groups[position]
    search.is_scanned[sentence.row] = True


@helper
def _may_have_sites(search: Search, row: int, group: int) -> bool:
    """Return False only if the row has been scanned, and holds none of the group's anchors."""
    if group == CODED:
        return True
    has_anchor = (search.row_groups[row] & group_bit(group)) != 0
    return has_anchor | search.compiled.needs_tags[group] | (not search.is_scanned[row])


@helper
def _next_choice(search: Search, task: Task, at: int) -> int:
    """Draw from a row's untried choices until one may have a site. -1 if none has."""
    untried = task.untried[at]
    row = task.rows[at]
    choices_left = 0
    promising = 0
    last_promising = -1
    for choice, weight in enumerate(untried):
        is_promising = (weight > 0) & _may_have_sites(search, row, task.groups[choice])
        choices_left += weight > 0
        promising += is_promising
        last_promising = choice if is_promising else last_promising
    if promising <= 1:  # Draws would end with the same.
        return last_promising
    while True:
        # The salt is the same when a row comes back tagged, so the draw is too.
        choice = draw(untried, 0, len(untried), task.keys[at], choices_left)
        if _may_have_sites(search, row, task.groups[choice]):
            return choice
        untried[choice] = 0
        choices_left -= 1


@helper
def _try_groups(search: Search, context: Context, task: Task, at: int, changes: Changes) -> int:
    row = wide(task.rows[at])
    offsets = search.analysis.offsets
    sentence = Sentence(row, wide(offsets[row]), wide(offsets[row + 1]))
    untried = task.untried[at]
    while sentence.start < sentence.end:
        choice = _next_choice(search, task, at)
        if choice < 0:
            break
        if task.groups[choice] == CODED:
            untried[choice] = 0
            return NEEDS_CODED_RULES
        if not search.is_scanned[row]:
            _scan_row(search, sentence)
        key = mix(task.keys[at], -1 - choice)
        count = _find_sites(search, context, task, sentence, task.groups[choice], key, changes)
        if count == _UNTAGGED:
            return NEEDS_TAGS
        untried[choice] = 0
        for site in range(count):
            if _change(search, context, sentence, task.sites[site], mix(key, -2 - site), changes):
                return FINISHED
    return FINISHED


@helper
def _prefetch_row(search: Search, row: int) -> None:
    """A batch is larger than the CPU's cache. This fetches what every search of a row reads."""
    analysis = search.analysis
    tokens = slice(analysis.offsets[row], analysis.offsets[row + 1])
    if not search.is_scanned[row]:
        prefetch_all(analysis.keys[tokens])
        prefetch_all(analysis.tokens.starts[tokens])
    prefetch_all(search.found.starting[tokens])
    prefetch_all(search.found.ending[tokens])
    prefetch_all(search.token_groups[tokens])
    prefetch_all(search.has_capital[tokens])
    prefetch_all(analysis.opens_word[tokens])
    prefetch_all(analysis.tags[tokens])


@kernel
def apply_patterns(search: Search, context: Context, task: Task, changes: Changes) -> None:
    """Work on each row until it has its error, has no group left to try, or needs something of the caller."""
    for at in range(len(task.rows)):
        _prefetch_row(search, task.rows[min(at + _ROWS_AHEAD, len(task.rows) - 1)])
        task.outcomes[at] = _try_groups(search, context, task, at, changes)

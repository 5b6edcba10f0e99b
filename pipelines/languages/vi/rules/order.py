"""Order errors: two syllables of one word change places."""

import numpy as np

from gecforge.pipelines.languages.vi.analysis.lexicon import REVERSIBLE, listed
from gecforge.pipelines.languages.vi.rules.guards import (
    ALLOWED,
    ANOTHER_WORD,
    REVERSES,
    Evidence,
    fits,
    is_word,
    refuses,
    seen,
)
from gecforge.pipelines.languages.vi.rules.sites import (
    Sites,
    bounds,
    chars_of,
    draw,
    has_capital,
    id_at,
    is_free,
    write,
)
from gecforge.pipelines.text.changes import Changes, commit, draft
from gecforge.pipelines.text.compiled import helper, kernel

ORDER_RULES = ("reversed", "shuffled")  # in a word of two syllables, or of more


@helper
def _judge(evidence: Evidence, left: int, first: int, second: int, right: int) -> int:
    words = evidence.words
    if words.keys[first] == words.keys[second] or listed(words, first, second) & REVERSIBLE:
        return REVERSES
    if is_word(evidence, second, first) or fits(evidence, second, first, seen(evidence, first, second) // 4):
        return REVERSES
    return ANOTHER_WORD if is_word(evidence, left, second) and is_word(evidence, first, right) else ALLOWED


@kernel
def reorder(
    sites: Sites, evidence: Evidence, first_rule: int, rows: np.ndarray, keys: np.ndarray, changes: Changes
) -> None:
    spans, opens_word = sites.tokens.spans, sites.tagging.opens_word
    for index in range(len(rows)):
        row = rows[index]
        start, end = bounds(sites, row)
        for at in range(start, end - 1):
            sites.weights[at] = not opens_word[at + 1]
        for attempt in range(end - start):
            at = draw(sites.weights, start, end - 1, keys[index], attempt)
            if at < 0:
                break
            sites.weights[at] = 0
            first, second = sites.ids[at], sites.ids[at + 1]
            if not is_word(evidence, first, second) or not is_free(sites, changes, row, at, at + 1):
                continue
            if refuses(changes, _judge(evidence, id_at(sites, row, at - 1), first, second, id_at(sites, row, at + 2))):
                continue
            letters = draft(changes, row)
            length = write(letters, 0, chars_of(spans, at + 1), has_capital(sites, at))
            letters[length] = spans.chars[spans.ends[at]]
            length = write(letters, length + 1, chars_of(spans, at), False)
            is_longer = not opens_word[at] or (at + 2 < end and not opens_word[at + 2])
            commit(changes, row, spans.starts[at], spans.ends[at + 1], length, first_rule + is_longer)
            break

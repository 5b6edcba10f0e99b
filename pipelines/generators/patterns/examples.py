"""Each entry's example is its test."""

from collections.abc import Iterator

import numpy as np

from gecforge.pipelines.generators.patterns.compiling import compile_patterns, sources_of
from gecforge.pipelines.generators.patterns.matcher import BatchMatcher, Choices, Matcher
from gecforge.pipelines.generators.rows import applied
from gecforge.pipelines.languages.bigrams import Bigrams
from gecforge.pipelines.languages.protocol import Language
from gecforge.pipelines.languages.rule_files import Entry, Rules
from gecforge.pipelines.languages.word_sets import plain
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.changes import no_changes
from gecforge.pipelines.text.hashing import mixed, table_of

_LEAST_DRAWS = 200
_DRAWS_PER_OUTPUT = 40  # so that one output, at one of a few sites, is all but sure to be drawn
_MOST_SHOWN = 3


def _no_bigrams() -> Bigrams:
    empty = table_of(np.empty(0, np.int64), np.empty(0, np.int64))
    return Bigrams(empty, empty, np.zeros(1), 0.0, np.zeros(1), edge=0)


def _results(lang: Language, matcher: Matcher, group: int, entry: Entry, sentence: str) -> list[str]:
    """All that an entry makes of a sentence."""
    outputs = max((len(pattern.outputs) for pattern in entry.patterns), default=1)
    draws = max(_LEAST_DRAWS, _DRAWS_PER_OUTPUT * outputs)
    sentences = Text.of([sentence] * draws)
    rows = np.arange(draws)
    changes = no_changes(draws, 1, len(lang.GUARDS), 1)
    choices = Choices(np.array([group], np.int64), np.ones((draws, 1)), np.ones(len(matcher.compiled.rates)))
    batch = lang.analyse(sentences)
    BatchMatcher(matcher, batch.analysis, batch.tag).add(rows, mixed(rows, 0), choices, changes)
    return sorted(set(applied(sentences, changes)[0].to_strings()) - {sentence})


def failed_examples(lang: Language, rules: Rules) -> Iterator[tuple[Entry, str]]:
    """The entries that cannot make their example's wrong sentence, even with the guards off, and what they do make."""
    entries = [
        entry._replace(settings=entry.settings.model_copy(update={"guard": "none"}))
        for entry in rules.entries
        if entry.settings.example
    ]
    if not entries:
        return
    sources = [source for group, entry in enumerate(entries) for source in sources_of(entry, rule=0, group=group)]
    indexed_patterns = compile_patterns(lang, sources)
    matcher = Matcher(lang, indexed_patterns, bigrams=_no_bigrams(), rule_types=np.zeros(1, np.int32), first_rule=0)
    for group, entry in enumerate(entries):
        assert entry.settings.example
        results = _results(lang, matcher, group, entry, plain(entry.settings.example.right))
        if plain(entry.settings.example.wrong) not in results:
            made = f"only: {' | '.join(results[:_MOST_SHOWN])}" if results else "nothing of the right sentence"
            yield entry, f"the rule {entry.settings.name} does not make its example; it makes {made}"

"""`gecforge.learn`: fit a recipe to the errors that people made."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple, Unpack

import numpy as np
import tomli_w

from gecforge.pipelines.generators.catalogue import built_in_rules
from gecforge.pipelines.generators.injector import word_list_dictionary
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.generators.typos import rules_for_typos
from gecforge.pipelines.languages.bigrams import Bigrams
from gecforge.pipelines.languages.protocol import language, scripts_of
from gecforge.pipelines.readers.labelled import find_labelled
from gecforge.pipelines.readers.options import ReadKeywords, ReadOptions
from gecforge.pipelines.real_errors.contexts import Contexts, Learnt
from gecforge.pipelines.real_errors.noise.fitting import fit_noise
from gecforge.pipelines.real_errors.noise.observations import Observations
from gecforge.pipelines.real_errors.noise.recipe_text import noise_recipe_text
from gecforge.pipelines.real_errors.pairs import Pair, language_of_pairs, read_pairs
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import MOST_ERRORS, RECIPE_FORMAT
from gecforge.storage.ownership import check_output_file
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place

_HEADER = "# Weights are counts of errors in {pairs:,} pairs. What is left out here comes from the default recipe.\n"
# Pairs are taken for typos if this share of their edits keep the length, and the rules for typos explain this share.
_TYPOS_SAME_LENGTH = 0.95
_TYPOS_EXPLAINED = 0.7


class Learned(NamedTuple):
    pairs: int
    errors: int
    confusions: int  # the patterns written; of dense noise, the words and phrases
    unexplained: dict[str, int]  # errors that neither a rule nor a written pattern makes, by type
    are_typos: bool  # whether the recipe only replaces characters, and so trains a speller
    is_dense: bool = False  # whether the recipe is one of noise
    word_error_rates: tuple[float, float] | None = None  # in percent, of some noisy pairs and of the recipe on them


def _word_list_bigrams(lang: str) -> Bigrams:
    recipe = load_recipe("default", lang)
    weights = np.ones(len(language(lang).CODED_RULES))
    return language(lang).error_maker(recipe, word_list_dictionary(recipe), weights).bigrams


def _are_typos(lang: str, by_rule: Counter[tuple[str, str]], same_length: int) -> bool:
    """Whether the recipe should only replace characters, as a Chinese spelling corrector needs."""
    if language(lang).IS_SPACED or same_length < _TYPOS_SAME_LENGTH * by_rule.total():
        return False
    return sum(by_rule[rule] for rule in rules_for_typos(lang)) >= _TYPOS_EXPLAINED * by_rule.total()


def _entry(pattern: Learnt, pairs: int) -> dict[str, Any]:
    return {
        "name": f"learned-{pattern.type if pattern.rule == 'other' else pattern.rule}",
        "type": pattern.type,
        "match": pattern.line,
        "weight": pattern.sightings,
        "reach": float(f"{min(pattern.sites / pairs, 1):.2g}"),
        "guard": "unattested" if pattern.is_sure else "unsaid",
    }


def _as_toml(recipe: dict[str, Any], entries: list[dict[str, Any]]) -> str:
    """Each pattern gets a table of its own, which is easier to read and to delete than a line of a long list."""
    return tomli_w.dumps(recipe) + "".join(f"\n[[patterns]]\n{tomli_w.dumps(entry)}" for entry in entries)


def _fit_sparse(lang: str, batches: Iterable[list[Pair]], confusions: int) -> tuple[str, Learned] | None:
    """Give the text of a recipe of the usual errors, or None if it could make none."""
    per_sentence: Counter[int] = Counter()
    by_rule: Counter[tuple[str, str]] = Counter()
    same_length = 0  # edits that put in as many characters as they take out
    contexts = Contexts(language(lang), _word_list_bigrams(lang))
    for batch in batches:
        per_sentence.update(min(len(pair.edits), MOST_ERRORS) for pair in batch)
        by_rule.update((edit.type, edit.rule) for pair in batch for edit in pair.edits)
        same_length += sum(edit.end - edit.start == len(edit.replacement) for pair in batch for edit in pair.edits)
        contexts.add(batch)
    are_typos = _are_typos(lang, by_rule, same_length)
    patterns = [pattern for pattern in contexts.patterns() if pattern.is_typo or not are_typos][:confusions]

    types: Counter[str] = Counter()
    for (error_type, _), count in by_rule.items():
        types[error_type] += count
    for pattern in patterns:
        # One sighting stays with the rule, which stands for all the confusions that these pairs happen to lack.
        by_rule[pattern.type, pattern.rule] -= pattern.sightings - (pattern.rule != "other")
    known = rules_for_typos(lang) if are_typos else {(rule.type, rule.name) for rule in built_in_rules(lang)}
    rules = {rule: count for (error_type, rule), count in by_rule.most_common() if (error_type, rule) in known}
    unexplained: Counter[str] = Counter()
    for (error_type, rule), count in by_rule.items():
        unexplained[error_type] += count * (rule not in rules)
    if not rules and not patterns:
        return None

    typo_type = language(lang).CONFUSED_TYPE
    recipe = {
        "format_version": RECIPE_FORMAT,
        "lang": lang,
        "errors_per_sentence": [per_sentence[errors] for errors in range(1, max(per_sentence) + 1)],
        "types": {typo_type: types[typo_type]} if are_typos else dict(types.most_common()),
        "rules": rules,
    }
    entries = [_entry(pattern, per_sentence.total()) for pattern in patterns]
    learned = Learned(per_sentence.total(), types.total(), len(patterns), dict((+unexplained).most_common()), are_typos)
    return _HEADER.format(pairs=per_sentence.total()) + _as_toml(recipe, entries), learned


def _fit_dense(lang: str, batches: Iterable[list[Pair]], confusions: int) -> tuple[str, Learned] | None:
    """Give the text of a recipe of noise, or None if it could make none."""
    observations = Observations(language(lang))
    for batch in batches:
        observations.add(batch)
    fitted = fit_noise(lang, observations, confusions)
    if not fitted:
        return None
    pairs = len(observations.rows) + observations.clean_rows
    counts = pairs, fitted.errors, fitted.words, fitted.unexplained
    learned = Learned(*counts, are_typos=False, is_dense=True, word_error_rates=fitted.rates)
    return noise_recipe_text(fitted.settings, pairs, observations.has_clean_rows), learned


def learn(
    pairs: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    lang: str | None = None,
    confusions: int = 500,
    dense: bool | None = None,
    overwrite: bool = False,
    **read_keywords: Unpack[ReadKeywords],
) -> Learned:
    """Write a recipe with these pairs' mix of errors, and their commonest confusions as patterns with context.

    Dense noise, such as OCR or chat, gets tables of letters and words instead.
    The arguments are the options of `gecforge learn`.
    """
    if confusions < 0:
        raise GecforgeError(f"confusions must be 0 or more, not {confusions}")
    reading = ReadOptions(**read_keywords)
    files, _ = find_labelled(pairs, reading)
    check_output_file(out, overwrite, [file.path for file in files])
    lang = lang or language_of_pairs(files, reading)
    keep_script = scripts_of(lang) is not None  # Converting would hide the errors that only one script has.
    reading = replace(reading, keep_script=keep_script)
    batches = read_pairs(files, language(lang, keep_script=keep_script), reading, Tally(), dense)
    first_batches = []  # up to the first with an error, which tells whether the pairs are dense
    for batch in batches:
        first_batches.append(batch)
        if any(pair.edits for pair in batch):
            break
    fit = _fit_dense if first_batches[-1][0].is_dense else _fit_sparse
    fitted = fit(lang, chain(first_batches, batches), confusions)
    if not fitted:
        raise GecforgeError(f"{', '.join(file.shown for file in files)}: no errors that a recipe could make")
    toml, learned = fitted
    try:
        Place.of(out).write(toml.encode())
    except OSError as error:
        raise GecforgeError(f"{out}: cannot write: {error.strerror or error}") from None
    return learned

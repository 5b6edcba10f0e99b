"""What `gecforge corrupt` runs: a Corruptor, which also says how the rules that the user is trying have fared."""

from collections.abc import Iterable
from functools import cached_property
from itertools import compress, islice

import numpy as np
import pyarrow as pa

from gecforge.pipelines.generators.assumed_language import OtherLanguage, is_assumed, other_language
from gecforge.pipelines.generators.corruptor import Corruptor
from gecforge.pipelines.generators.explanations import Explainer
from gecforge.pipelines.generators.functions import named_functions
from gecforge.pipelines.generators.outcomes import check_generators, dropped_answers, own_labels, remarks
from gecforge.pipelines.generators.recipes import RecipeLike, load_recipe, with_only_rule
from gecforge.pipelines.generators.wrong_phrases import WrongPhrases
from gecforge.pipelines.languages.protocol import ENGLISH, language
from gecforge.pipelines.languages.recognition import language_of
from gecforge.pipelines.text.batch import arrow, batches
from gecforge.pipelines.text.code_spans import CodeBlocks
from gecforge.storage.dataset import read_manifest

_SAMPLE = 400  # the first lines, by which the language of the text is told


class Trial:
    """The arguments are the options of `gecforge corrupt`."""

    def __init__(
        self,
        *,
        lang: str | None,
        recipe: RecipeLike | None,
        seed: int | None,
        dictionary: str | None,
        rule: str | None,
        generators: Iterable[str],
    ) -> None:
        given = recipe
        self._explanation = None
        if rule:
            built = read_manifest(dictionary) if dictionary else None
            whole = load_recipe(
                recipe or (built and built.recipe) or "default", lang or (built.lang if built else None)
            )
            recipe = with_only_rule(whole, rule)
            self._explanation = Explainer(recipe=whole, language=ENGLISH).rule(rule)
        self._corruptor = Corruptor(lang, recipe, seed, dictionary, generators=named_functions(generators))
        self._recipe = self._corruptor.recipe
        self._tried = {*own_labels(self._recipe), *filter(None, [rule])}
        self._is_one_rule = bool(rule)
        self._wrong_lines = 0
        self._is_assumed = not dictionary and is_assumed(lang, given, self._recipe)
        self._sample: list[str] = []
        self._blocks = CodeBlocks()

    @cached_property
    def _wrong_phrases(self) -> WrongPhrases:
        return WrongPhrases(self._recipe)

    @cached_property
    def _without_errors(self) -> Corruptor:
        return Corruptor(self._recipe.lang, load_recipe("default", self._recipe.lang, clean=1))

    def rows(self, lines: list[str], epoch: int) -> pa.Table:
        """One row for each line. Those in a block of code stay as they are."""
        is_code = np.fromiter(map(self._blocks.continues_block, lines), np.bool_, len(lines))
        if not is_code.any():
            return self._rows_of_prose(lines, epoch)
        prose = self._rows_of_prose(list(compress(lines, ~is_code)), epoch)
        code = self._without_errors(list(compress(lines, is_code)), epoch)
        places = np.argsort(is_code, kind="stable")  # of the prose's lines, and then of the code's
        return pa.concat_tables([prose, code]).take(arrow(np.argsort(places)))

    def _rows_of_prose(self, lines: list[str], epoch: int) -> pa.Table:
        for batch in batches(lines, len(lines)) if self._tried and lines else ():
            self._wrong_lines += int(self._wrong_phrases.held_by(batch).sum())
        with_letters = (line for line in lines if any(map(str.isalpha, line)))
        self._sample += islice(with_letters, _SAMPLE - len(self._sample))
        return self._corruptor.rows(lines, epoch)

    def _language_remarks(self) -> list[str]:
        """Remark on the text's language. Raise if it is not the assumed one, but was too short to refuse before."""
        lang = self._recipe.lang
        found = language_of(self._sample) if self._sample else lang
        made_any = any(counts.made for counts in self._corruptor.rules.values())
        if found != lang and self._is_assumed and not made_any:
            raise OtherLanguage(other_language(found, lang))
        if found != lang and not self._is_assumed:
            return [f"Only {language(lang).NAME} prose gets errors, and {other_language(found, lang)}."]
        if self._corruptor.rows_without_site and not made_any and not self._is_one_rule:
            return [f"No line had a place for a {language(lang).NAME} error."]
        return []

    def remarks(self) -> list[str]:
        """No built-in rule is named unless it is being tried: on a few lines, most of them rightly make nothing."""
        tried = {label: counts for label, counts in self._corruptor.rules.items() if label in self._tried}
        check_generators(self._corruptor.counts)
        lines = remarks(self._recipe, tried, also_named=tried) + dropped_answers(self._corruptor.counts)
        lines += self._language_remarks()
        if self._explanation:
            lines.append(f"Explained as: {self._explanation}")
        if self._wrong_lines:
            lines.append(f"Lines that already hold a listed wrong phrase, which a build drops: {self._wrong_lines:,}")
        return lines

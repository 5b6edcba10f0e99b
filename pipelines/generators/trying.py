"""What `gecforge corrupt` runs: a Corruptor, which also says how the rules that the user is trying have fared."""

from collections.abc import Iterable
from functools import cached_property

import pyarrow as pa

from gecforge.pipelines.generators.corruptor import Corruptor
from gecforge.pipelines.generators.functions import named_functions
from gecforge.pipelines.generators.outcomes import check_generators, dropped_answers, remarks
from gecforge.pipelines.generators.own_rules import own_rules
from gecforge.pipelines.generators.recipes import RecipeLike, load_recipe, with_only_rule
from gecforge.pipelines.generators.wrong_phrases import WrongPhrases
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.text.batch import batches
from gecforge.storage.dataset import read_manifest


class _Corruptor(Corruptor):
    def dropped_answers(self) -> list[str]:
        """A line for each generator that gave unfit answers. Raises GecforgeError if most of one's were."""
        check_generators(self._counts)
        return dropped_answers(self._counts)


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
        if rule:
            built = read_manifest(dictionary) if dictionary else None
            whole = load_recipe(
                recipe or (built and built.recipe) or "default", lang or (built.lang if built else None)
            )
            recipe = with_only_rule(whole, rule)
        self._corruptor = _Corruptor(lang, recipe, seed, dictionary, generators=named_functions(generators))
        self._recipe = self._corruptor.recipe
        self._tried = {
            *(entry.label for entry in own_rules(self._recipe)),
            *self._recipe.generators,
            *filter(None, [rule]),
        }
        self._is_one_rule = bool(rule)
        self._wrong_lines = 0

    @cached_property
    def _wrong_phrases(self) -> WrongPhrases:
        return WrongPhrases(self._recipe)

    def rows(self, lines: list[str], epoch: int) -> pa.Table:
        """One row for each line."""
        for batch in batches(lines, len(lines)) if self._tried else ():
            self._wrong_lines += int(self._wrong_phrases.held_by(batch).sum())
        return self._corruptor(lines, epoch)

    def remarks(self) -> list[str]:
        """No built-in rule is named unless it is being tried: on a few lines, most of them rightly make nothing."""
        tried = {label: counts for label, counts in self._corruptor.rules.items() if label in self._tried}
        lines = remarks(self._recipe, tried, also_named=tried) + self._corruptor.dropped_answers()
        made_any = any(counts.made for counts in self._corruptor.rules.values())
        if self._corruptor.rows_without_site and not made_any and not self._is_one_rule:
            name = language(self._recipe.lang).NAME
            lines.append(f"No line had a place for a {name} error. If the text is in another language, give --lang.")
        if self._wrong_lines:
            lines.append(f"Lines that already hold a listed wrong phrase, which a build drops: {self._wrong_lines:,}")
        return lines

"""`gecforge.Explainer`: the sentence that says what is wrong with an edit.

The sentences are data. They stand beside each pattern, confusion and substitution, and in a language's
data/explanations.toml for its coded rules and its types.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import Any, NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from gecforge.pipelines.generators.catalogue import built_in_substitutions
from gecforge.pipelines.generators.recipes import DEFAULT_LANGUAGE, RecipeLike, load_recipe
from gecforge.pipelines.languages.files import read_data
from gecforge.pipelines.languages.notation import REPLACE, sides_of
from gecforge.pipelines.languages.protocol import ENGLISH, reader_languages, scripts_of
from gecforge.pipelines.languages.protocol import language as language_of
from gecforge.pipelines.languages.rule_files import Entry, language_rules, recipe_rules
from gecforge.pipelines.languages.word_sets import plain
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import Explanation, Recipe, Substitution
from gecforge.schemas.rows import Edit

_MOST_LISTED_CHANGES = 2000  # of one pattern. One that makes more is not told by its words.

_Change = tuple[str, str]  # the wrong phrase and the right one


class _Part(NamedTuple):
    """One table of a rule. A rule's tables may each have a sentence of their own."""

    sentence: str | None
    changes: Sequence[_Change] = ()  # those that it spells out
    makes_others: bool = True  # whether it also makes changes that it does not spell out


def _checked_language(lang: str, wanted: str) -> str:
    """Return one of `reader_languages` as it is spelled there, and refuse any other."""
    known = {code.lower(): code for code in reader_languages(lang)}
    if wanted.lower() not in known:
        choices = ", ".join(known.values())
        raise GecforgeError(f"{language_of(lang).NAME} errors are not explained in {wanted!r}; choose from: {choices}")
    return known[wanted.lower()]


def _listed_changes(entry: Entry) -> tuple[list[_Change], bool]:
    """Return the changes that an entry spells out, and whether it makes any others."""
    changes = [(wrong, right) for right, wrong in map(sides_of, entry.settings.confusions)]
    makes_others = False
    for pattern in entry.patterns:
        span = pattern.elements[pattern.first : pattern.end]
        rights = span[0].words.members() if span else [""]
        wrongs = [output.phrase for output in pattern.outputs if output.action == REPLACE]
        is_one_list = len(span) <= 1 and all(element.can_anchor and not element.words.has_tags for element in span)
        if is_one_list and len(wrongs) == len(pattern.outputs) and len(wrongs) * len(rights) <= _MOST_LISTED_CHANGES:
            changes += product(wrongs, rights)
        else:
            makes_others = True
    return changes, makes_others


def _tokens(lang: str, phrase: str) -> tuple[int, ...]:
    """Return keys that are equal for a phrase's accepted spellings, in either case and script."""
    scripts = scripts_of(lang)
    text = Text.of([plain(phrase).lower()])
    tokens = language_of(lang).tokenize(scripts.read_as_first(text) if scripts else text)
    return tuple(language_of(lang).token_keys(tokens.spans).tolist())


@lru_cache(100_000)
def _change_key(lang: str, wrong: str, right: str) -> object:
    """Return only the tokens that differ, since an edit may be narrower than the phrases of its rule."""
    old = _tokens(lang, wrong)
    new = _tokens(lang, right)
    if old == new:  # The error is one of capitals or of spaces.
        return old
    start = Prefix.similarity(old, new)
    end = Postfix.similarity(old[start:], new[start:])
    return old[start : len(old) - end], new[start : len(new) - end]


def _stands_at(lang: str, phrase: str, text: str, edit: Edit) -> bool:
    """Tell whether a wrong phrase is in the text at the place of an edit."""
    wanted = _tokens(lang, phrase)
    nearby = _tokens(lang, text[max(edit.end - len(phrase), 0) : edit.start + len(phrase)])
    return any(nearby[at : at + len(wanted)] == wanted for at in range(len(nearby) + 1))


class _Rule:
    """A rule's sentence, and what tells its tables apart if they have several."""

    def __init__(self, lang: str, parts: Sequence[_Part]) -> None:
        self._lang = lang
        self.varies = len({part.sentence for part in parts}) > 1
        # A confusion's sentence is about its own words, so it speaks for the rule only if all agree.
        self.sentence = parts[0].sentence if parts[0].makes_others or not self.varies else None
        others = {part.sentence for part in parts[1:] if part.makes_others}
        self._sentence_of_others = others.pop() if len(others) == 1 else self.sentence
        self._listed: dict[object, list[tuple[str, str | None]]] = defaultdict(list)
        for part in parts if self.varies else ():
            for wrong, right in part.changes:
                self._listed[_change_key(lang, wrong, right)].append((wrong, part.sentence))

    def sentence_for(self, text: str, edit: Edit) -> str | None:
        """Return the sentence of the table that made an edit. Where that is in doubt, return the rule's."""
        if not self.varies:
            return self.sentence
        listed = self._listed.get(_change_key(self._lang, text[edit.start : edit.end], edit.replacement))
        if not listed:
            return self._sentence_of_others
        sentences = {sentence for _, sentence in listed}
        if len(sentences) > 1:
            sentences = {sentence for wrong, sentence in listed if _stands_at(self._lang, wrong, text, edit)}
        return sentences.pop() if len(sentences) == 1 else self.sentence


@cache
def _explanations_file(lang: str) -> dict[str, dict[str, Explanation]]:
    return read_data(language_of(lang).FOLDER / "data" / "explanations.toml")


class Explainer:
    """Says in one sentence what is wrong with each edit of a row: `Explainer(lang="vi", language="en")(row)`.

    `lang` is the language of the text, and `language` that of the sentences: by default the text's. With a `recipe`,
    the sentences of its own rules come first. An edit that no rule explains gets its type's sentence, or else None.
    """

    def __init__(
        self, lang: str | None = None, recipe: RecipeLike | None = None, *, language: str | None = None
    ) -> None:
        own = recipe if recipe is None or isinstance(recipe, Recipe) else load_recipe(recipe, lang)
        self.lang = own.lang if own else lang or DEFAULT_LANGUAGE
        self.language = _checked_language(self.lang, self.lang if language is None else language)
        self._types = {name: self._worded(given) for name, given in _explanations_file(self.lang)["types"].items()}
        self._built_in = self._rules(self._built_in_parts())
        self._own = self._rules(self._own_parts(own)) if own else {}
        self._confusions = own.confusions if own else []

    def _worded(self, given: Explanation | None) -> str | None:
        """Return an explanation's sentence in the reader's language, on one line."""
        if given is None or isinstance(given, str):
            return given and plain(given)
        if self.language in given:
            return plain(given[self.language])
        if self.language != ENGLISH and self.lang in given:  # The reader's is the second script.
            return language_of(self.lang).writings(plain(given[self.lang]))[1]
        return None

    def _rules(self, parts: Iterator[tuple[str, str, _Part]]) -> dict[tuple[str, str], _Rule]:
        by_rule = defaultdict(list)
        for error_type, name, part in parts:
            by_rule[error_type, name].append(part)
        return {key: _Rule(self.lang, its_parts) for key, its_parts in by_rule.items()}

    def _pattern_parts(self, entries: Sequence[Entry]) -> Iterator[tuple[str, str, _Part]]:
        """The first entry of a name speaks for the rule, and so for each later entry that has no sentence."""
        firsts: dict[str, str | None] = {}
        for entry in entries:
            settings = entry.settings
            sentence = self._worded(settings.explanation)
            if settings.name not in firsts:
                firsts[settings.name] = sentence
                yield settings.type, settings.name, _Part(sentence)
            yield settings.type, settings.name, _Part(sentence or firsts[settings.name], *_listed_changes(entry))

    def _noise_parts(self, tables: Sequence[Substitution]) -> Iterator[tuple[str, str, _Part]]:
        for table in tables:
            yield table.type or language_of(self.lang).CONFUSED_TYPE, table.name, _Part(self._worded(table.explanation))

    def _built_in_parts(self) -> Iterator[tuple[str, str, _Part]]:
        coded = _explanations_file(self.lang)["rules"]
        for rule in language_of(self.lang).CODED_RULES:
            yield rule.type, rule.name, _Part(self._worded(coded.get(rule.name)))
        yield from self._pattern_parts(language_rules(self.lang).entries)
        yield from self._noise_parts(built_in_substitutions(self.lang))

    def _own_parts(self, recipe: Recipe) -> Iterator[tuple[str, str, _Part]]:
        usual_type = language_of(self.lang).CONFUSED_TYPE
        if any(entry.explanation for entry in recipe.patterns):
            yield from self._pattern_parts(recipe_rules(recipe).entries)
        else:  # They need not be compiled, which an old dataset's may no longer allow.
            yield from ((entry.type, entry.name, _Part(None)) for entry in recipe.patterns)
        yield from self._noise_parts(recipe.substitutions)
        for entry in recipe.confusions:
            part = _Part(self._worded(entry.explanation), [(entry.wrong, entry.right)], makes_others=False)
            yield entry.type or usual_type, entry.rule, part

    def _rules_named(self, error_type: str, name: str) -> list[_Rule]:
        """The type must agree too, since a generator may have the name of a rule."""
        return [rules[error_type, name] for rules in (self._own, self._built_in) if (error_type, name) in rules]

    def depends_on_words(self, error_type: str, rule: str) -> bool:
        """Tell whether the edits of this type and rule may have different sentences."""
        return any(each.varies for each in self._rules_named(error_type, rule))

    def edit(self, text: str, edit: Edit) -> str | None:
        """Return the sentence for one edit of a text."""
        sentences = (rule.sentence_for(text, edit) for rule in self._rules_named(edit.type, edit.rule))
        return next(filter(None, sentences), self._types.get(edit.type))

    def rule(self, name: str) -> str | None:
        """Return the sentence of a rule or a type. A confusion is named "right > wrong"."""
        for entry in self._confusions:
            if list(map(plain, name.split(">"))) == [plain(entry.right), plain(entry.wrong)]:
                error_type = entry.type or language_of(self.lang).CONFUSED_TYPE
                return self.edit(entry.wrong, Edit(0, len(entry.wrong), entry.right, error_type, entry.rule))
        for error_type, known in (*self._own, *self._built_in):
            if known == name:
                sentences = (rule.sentence for rule in self._rules_named(error_type, name))
                return next(filter(None, sentences), self._types.get(error_type))
        if name not in self._types:
            raise GecforgeError(f"no {language_of(self.lang).NAME} rule or type is named {name!r}")
        return self._types[name]

    def __call__(self, row: Mapping[str, Any]) -> list[str | None]:
        """Return a sentence for each of a row's `edits`."""
        return [self.edit(row["text"], Edit(*(edit[key] for key in Edit._fields))) for edit in row["edits"]]

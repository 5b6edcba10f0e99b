"""Find the corpus's own mistakes: sentences that hold a phrase which is listed as wrong. They must not be targets."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from gecforge.pipelines.generators.catalogue import built_in_confusions
from gecforge.pipelines.generators.patterns.phrases import find_phrases, phrase_index
from gecforge.pipelines.languages.notation import sides_of
from gecforge.pipelines.languages.protocol import FREE, Analysis, language, scripts_of
from gecforge.pipelines.languages.word_sets import plain
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.hashing import MISSING
from gecforge.schemas.recipe import Recipe


def _listed(recipe: Recipe) -> Iterator[tuple[str, str]]:
    entries = [(plain(entry.right), plain(entry.wrong), entry.also_right) for entry in recipe.confusions]
    entries += [(*sides_of(line), entry.also_right) for entry in recipe.patterns for line in entry.confusions]
    # A wrong side that another entry calls right, as in dành > giành and giành > dành, is right somewhere.
    listed_rights = {right for right, _, _ in entries}
    yield from ((right, wrong) for right, wrong, also_right in entries if not also_right and wrong not in listed_rights)
    # The user is believed: what the recipe calls right is no misspelling, whatever the language's list says.
    rights = {right.lower() for right, _, _ in entries} | {
        wrong.lower() for _, wrong, also_right in entries if also_right
    }
    built_in = built_in_confusions(recipe.lang) + built_in_confusions(recipe.lang, also_right=True)
    yield from ((right, wrong) for right, wrong in built_in if wrong.lower() not in rights)


def _stands_alone(analysis: Analysis, start: int, end: int, opens_sentence: bool) -> bool:
    """Whether some tokens are in no name, and share no word with their neighbours."""
    ends_word = end == len(analysis.keys) or analysis.opens_word[end]
    # A sentence's first word passes for a name whenever it makes no word with the next, as a misspelt one does not.
    is_free = (analysis.protection[start + opens_sentence : end] == FREE).all()
    return bool(analysis.opens_word[start] and ends_word and is_free)


class WrongPhrases:
    """The language's well-known misspellings, and the wrong sides of a recipe's confusions.

    A wrong phrase does not count inside its own right one, or inside a protected one. One that the language
    lists as also right does not count in a name, or where a word reaches into it: "cơ quan cảnh sát".
    """

    def __init__(self, recipe: Recipe) -> None:
        self._language = language(recipe.lang)
        self._scripts = scripts_of(recipe.lang)
        self._protected = self._comparable(list(map(plain, recipe.protect)))
        listed = list(_listed(recipe))
        # What the recipe lists again counts wherever it stands.
        doubtful = Counter(built_in_confusions(recipe.lang, also_right=True))
        self._certain = set(Counter(listed) - doubtful)
        self._entries: dict[int, list[tuple[str, str, bool]]] = defaultdict(list)
        if listed:
            self._index, ids = phrase_index(self._language, [phrase for sides in listed for phrase in sides])
            for (right, wrong), (right_number, wrong_number) in zip(listed, ids.reshape(-1, 2).tolist(), strict=True):
                self._entries[wrong_number].append((right, wrong, right_number == wrong_number))
            # A right phrase is in the index only to be compared, but a wrong one may be its start.
            self._may_be_wrong = np.isin(np.arange(len(self._index.lengths)), list(self._entries))
            self._may_be_wrong |= self._index.shorter_starting != MISSING

    def _readable(self, sentences: Text) -> Text:
        """A phrase is as wrong in one script as in the other."""
        return self._scripts.read_as_first(sentences) if self._scripts else sentences

    def _comparable(self, texts: list[str]) -> list[str]:
        readable = self._readable(Text.of(texts)).to_strings() if self._scripts else texts
        return [text.lower() for text in readable]

    def _counts_in(self, sentence: str, right: str, wrong: str, is_same_word: bool) -> bool:
        """Whether a phrase whose tokens were found in a sentence is a mistake there."""
        if is_same_word:  # Only the case or an accepted spelling differs, so the very letters must be there.
            return wrong in sentence if wrong.lower() == right.lower() else wrong.lower() in sentence.lower()
        sentence, right, wrong = self._comparable([sentence, right, wrong])
        excuses = [phrase for phrase in (right, *self._protected) if wrong in phrase and phrase in sentence]
        return not excuses or sentence.count(wrong) > sum(map(sentence.count, excuses))

    def held_by(self, sentences: Text) -> np.ndarray:
        """For each sentence, whether it holds a wrong phrase."""
        holds = np.zeros(sentences.size, np.bool_)
        if not self._entries:
            return holds
        tokens = self._language.tokenize(self._readable(sentences))
        firsts, phrases = find_phrases(
            self._index, self._language.token_keys(tokens.spans).astype(np.int64), tokens.offsets
        )
        is_suspect = self._may_be_wrong[phrases]
        rows = np.searchsorted(tokens.offsets, firsts[is_suspect], side="right") - 1
        distinct, places = np.unique(rows, return_inverse=True)
        batch = self._language.analyse(self._readable(sentences.take(distinct)))
        batch.tag(np.arange(len(distinct)))
        in_sentence = firsts[is_suspect] - tokens.offsets[rows]
        starts = batch.analysis.offsets[places] + in_sentence
        texts = dict(zip(distinct.tolist(), map(plain, sentences.take(distinct).to_strings()), strict=True))
        for row, start, is_first, phrase in zip(rows, starts, in_sentence == 0, phrases[is_suspect], strict=True):
            while phrase != MISSING and not holds[row]:
                is_alone = _stands_alone(batch.analysis, start, start + self._index.lengths[phrase], is_first)
                entries = [entry for entry in self._entries.get(phrase, ()) if is_alone or entry[:2] in self._certain]
                holds[row] = any(self._counts_in(texts[row], *entry) for entry in entries)
                phrase = int(self._index.shorter_starting[phrase])
        return holds

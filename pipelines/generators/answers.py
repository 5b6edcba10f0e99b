"""Judge a generator's answers. One is fit if it is the sentence that was sent, with errors in it and nothing else.

An answer is first checked as an imported pair is. The further checks are too strict for people, who rewrite freely.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Indel, LCSseq, Levenshtein

from gecforge.pipelines.languages.protocol import FOREIGN_TEXT, Language
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.likeness import UNITS, UNRELATED, is_abbreviated, likeness, pair_fault, plain

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")  # with every kind of line break
# What a chat model puts around its words. None of it is an error of writing.
_DEBRIS = re.compile(
    r"^\s*(?:[-–—+*>#]+\s|[•·])"  # a bullet, or the sign of a heading or quotation
    r"|(?:\*\*?|`|~~|\b__?)\w.*?(?:[*`~]|_\b)|</?[a-z]+>"  # Markdown's emphasis, or a tag
    r"|[\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff\ufffd]"  # an emoji, or the sign of a lost character
)
_TOKENS = re.compile(rf"{UNITS.pattern}|\S")
_LEAST_LIKENESS = 0.4  # of an answer to its sentence
_LEAST_MISSPELLED = 0.25  # the likeness of words to their misspellings, even if a third of the letters are wrong
_NEARLY_ALL = 0.85  # of a text's letters
_START = 12  # letters
_LONGEST_EDGE = 100  # tokens that are tried as a prefix or suffix; an answer with more has enough in these
# One error seldom adds or drops so much at either end of a sentence.
_PHRASE_WORDS = 3
_PHRASE_CHARACTERS = 4


class _Side:
    """A sentence or an answer, without its case and accents."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[str] = _TOKENS.findall(plain(text))
        self.letters = "".join(self.tokens)


class _Extra(NamedTuple):
    """How many words and marks one side has at one of its ends, that the other side lacks."""

    words: int
    marks: int


def _prefix_length(tokens: list[str], others: list[str]) -> int:
    """How many tokens must be cut from the start, to leave what is most like the others."""
    letters = "".join(tokens)
    other_letters = "".join(others)
    least = math.inf
    best = 0
    for cut, token in enumerate(tokens[:_LONGEST_EDGE]):
        if len(other_letters) - len(letters) > least:
            break
        # The start counts twice. Telex adds so many letters that a cut would otherwise seem to cost nothing.
        distance = Levenshtein.distance(letters, other_letters)
        distance += Levenshtein.distance(letters[:_START], other_letters[:_START])
        if distance <= least:
            least = distance
            best = cut
        letters = letters[len(token) :]
    return best


def _extra_start(tokens: list[str], others: list[str]) -> _Extra:
    cut = _prefix_length(tokens, others)
    if not cut:
        return _Extra(0, 0)
    # What the rest lacks is not extra: a word that has moved here from anywhere, or a mark that was here already.
    lacking = Counter(others) - Counter(tokens[cut:])
    words = Counter(token for token in tokens[:cut] if token.isalnum()) - lacking
    marks = Counter(token for token in tokens[:cut] if not token.isalnum()) - (lacking & Counter(others[:cut]))
    return _Extra(words.total(), marks.total())


def _extra_ends(side: _Side, other: _Side) -> list[_Extra]:
    """Return what one side has beyond the other, at its start and at its end."""
    backwards = [[token[::-1] for token in reversed(each.tokens)] for each in (side, other)]
    return [_extra_start(side.tokens, other.tokens), _extra_start(*backwards)]


def _opens_with_label(answer: _Side, sentence: _Side) -> bool:
    """Such as `Output:`. It would pass for a wrong word if it stood in the place of a lost one."""
    label, colon, _ = answer.letters[: 2 * _START].partition(":")
    is_new = answer.letters.count(":") > sentence.letters.count(":")
    return bool(colon) and is_new and not sentence.letters.startswith(label)


def _fault_at_ends(language: Language, answer: _Side, sentence: _Side) -> str | None:
    """Text is added in `Output: ...`, `1. ...`, `... Hope this helps` and a sentence in quotation marks."""
    phrase = _PHRASE_WORDS if language.IS_SPACED else _PHRASE_CHARACTERS
    added = _extra_ends(answer, sentence)
    is_wrapped = all(marks for _, marks in added)
    has_remark = any(words >= phrase or (words and marks) for words, marks in added)
    if is_wrapped or has_remark or _opens_with_label(answer, sentence):
        return "added-text"
    if len(sentence.tokens) - len(answer.tokens) < phrase and is_abbreviated(answer.text, sentence.text):
        return None  # It lacks letters everywhere, and few words.
    lost = _extra_ends(sentence, answer)
    return "truncated" if any(words >= phrase or (words > 1 and marks) for words, marks in lost) else None


def _is_translation(language: Language, answer: _Side, sentence: _Side) -> bool:
    """Whether it is foreign, and has nothing of the sentence but whole words, such as names and numbers."""
    shared = set(answer.tokens) & set(sentence.tokens)
    rests = [" ".join(token for token in side.tokens if token not in shared) for side in (sentence, answer)]
    if not all(rests) or likeness(*rests) >= _LEAST_MISSPELLED:
        return False
    # Cleaning takes short foreign words for syllables if accented names stand among them.
    if language.analyse(Text.of([answer.text])).is_foreign.all():
        return True
    return FOREIGN_TEXT in [language.DROP_REASONS[reason] for reason in language.clean([answer.text]).reasons]


def _fault_of_rewriting(language: Language, answer: _Side, sentence: _Side) -> str | None:
    """Judge an answer that lacks many of the sentence's letters. Telex and lost accents keep them all."""
    if answer.letters in sentence.letters or is_abbreviated(answer.text, sentence.text):
        return None  # Its ends will tell.
    if likeness(sentence.text, answer.text) < _LEAST_LIKENESS:
        return UNRELATED
    return "other-language" if _is_translation(language, answer, sentence) else None


def _fault(language: Language, answer: _Side, sentence: _Side) -> str | None:
    if Counter(_CONTROL.findall(answer.text)) - Counter(_CONTROL.findall(sentence.text)):
        return "control-characters"
    fault = pair_fault(answer.text, sentence.text)
    if not fault and len(_DEBRIS.findall(answer.text)) > len(_DEBRIS.findall(sentence.text)):
        return "added-text"
    if not fault and answer.letters == sentence.letters:
        return None
    if not fault and LCSseq.similarity(answer.letters, sentence.letters) < _NEARLY_ALL * len(sentence.letters):
        fault = _fault_of_rewriting(language, answer, sentence)
    return fault or _fault_at_ends(language, answer, sentence)


def _is_nearer_another(answer: str, sentence: str, sentences: list[str]) -> bool:
    distance = Indel.distance(answer, sentence)
    if not distance:
        return False
    return process.extractOne(answer, sentences, scorer=Indel.distance, score_cutoff=distance - 1) is not None


def faults_of(
    language: Language, answers: Sequence[str], sentences: Sequence[str], answer_alone: Callable[[int], str]
) -> list[str | None]:
    """For each answer of one call, why it must be dropped, or None.

    An answer that is more like another sentence of the call may belong to that one. `answer_alone` then asks again
    for its own sentence, by its index. If the answer is the same it stays, so the other sentences decide nothing.
    """
    sides = list(map(_Side, sentences))
    letters = [side.letters for side in sides]
    faults: list[str | None] = []
    for index, (text, sentence) in enumerate(zip(answers, sides, strict=True)):
        if text == sentence.text:
            faults.append(None)
            continue
        answer = _Side(text)
        fault = _fault(language, answer, sentence)
        if not fault and _is_nearer_another(answer.letters, sentence.letters, letters) and answer_alone(index) != text:
            fault = "other-sentence"
        faults.append(fault)
    return faults

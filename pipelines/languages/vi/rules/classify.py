"""Name an error that a person made by the type and rule that would make it."""

from functools import cache

from rapidfuzz.distance import Levenshtein

from gecforge.pipelines.languages.rule_files import listed_changes
from gecforge.pipelines.languages.vi.analysis.crf import TAGS
from gecforge.pipelines.languages.vi.analysis.letters import bare
from gecforge.pipelines.languages.vi.analysis.lexicon import IS_WORD, ids_of, lexicon
from gecforge.pipelines.languages.vi.analysis.syllables import parse
from gecforge.pipelines.languages.vi.analysis.tagger import words_and_tags
from gecforge.pipelines.languages.vi.resources import data, items
from gecforge.pipelines.languages.vi.rules.punctuation import CLOSERS, OPENERS, PAUSES, STOPS
from gecforge.pipelines.languages.vi.rules.slips import slips_of
from gecforge.pipelines.languages.word_sets import plain
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.hashing import MISSING, looked_up, pair
from gecforge.pipelines.text.unicode import normal_form

OTHER = "other"
_LONGEST_TYPO = 1  # Syllables whose bare letters differ in more places than this are different words.
_LONGEST_MOVE = 200  # characters; a longer reordering is not tagged to find its rule
# The rule of a reordering, by the tag of the word that should come first.
_MOVES = {
    "R": "adverb-misplaced",
    "V": "object-before-verb",
    "E": "preposition-after-noun",
    "M": "number-after-noun",
    "L": "number-after-noun",
}

Named = tuple[str, str]  # type, rule


@cache
def _word_classes() -> dict[str, set[str]]:
    return {name: set(items(words)) for name, words in data("word_classes.toml").items()}


def _has_no_words(text: str) -> bool:
    return not any(map(str.isalnum, text))


def _is_word(left: str, right: str) -> bool:
    keys = lexicon().keys[ids_of(Text.of([left, right]))]
    [flags] = looked_up(lexicon().listed, pair(keys[:1], keys[1:]))
    return bool(flags != MISSING and flags & IS_WORD)


def _spacing(wrong: str, right: str) -> Named:
    """Only the spaces beside a mark differ. That is an error if the right side has them where they belong."""
    mark = right.strip()
    if len(mark) != 1 or mark not in PAUSES + STOPS + OPENERS + CLOSERS:
        return "punctuation", OTHER
    if mark in OPENERS:
        if right.endswith(" ") or wrong.startswith(" "):
            return "punctuation", OTHER
        return "punctuation", "space-inside-bracket" if wrong.endswith(" ") else "space-missing"
    if right.startswith(" ") or wrong.endswith(" "):
        return "punctuation", OTHER
    if not wrong.startswith(" "):
        return "punctuation", "space-missing"
    return "punctuation", "space-inside-bracket" if mark in CLOSERS else "space-before-mark"


def _punctuation_rule(wrong: str, right: str, before: str) -> str:
    if wrong + right in tuple(OPENERS + CLOSERS + '"'):
        return "bracket-unpaired"
    if not wrong:
        return "comma-missing" if right == "," else OTHER
    if not right:
        return "mark-doubled" if before and _has_no_words(before) else "mark-inside-phrase"
    return "mark-doubled" if wrong.startswith(right) else "wrong-mark"


def _capital_rule(wrong: str, right: str, before: str) -> str:
    if sum(map(str.isupper, wrong)) > sum(map(str.isupper, right)):
        return "capital-added"
    if any(letter.isupper() for word in right.split() for letter in word[1:]):
        return "acronym-lowered"
    if before.istitle() or wrong != wrong.lower():
        return "name-part-lowered"
    return "opening-lowered" if before in ("", *STOPS) and len(right.split()) == 1 else "name-lowered"


def _order_rule(right: str) -> str:
    if len(right) > _LONGEST_MOVE:
        return OTHER
    syllables = right.lower().split()
    if len(syllables) == 2 and _is_word(*syllables):
        return "reversed"
    if "của" in syllables:
        return "owner-before-noun"
    _, tags = words_and_tags(Text.of([right]))
    if len(tags) == 1:
        return "reversed" if len(syllables) == 2 else "shuffled"
    return _MOVES.get(TAGS[tags[0]], "modifier-before-noun")


def _gap_or_extra(wrong: str, right: str, neighbours: tuple[str, str]) -> Named:
    """One side is empty."""
    if wrong in neighbours and parse(wrong):
        return "syllable", "doubled"
    if wrong and neighbours[1].startswith(wrong) and parse(neighbours[1]) and not parse(wrong):
        return "syllable", "false-start"
    error_type = "redundant" if wrong else "missing"
    named = listed_changes("vi").get((wrong, right))
    if named and named[0] == error_type:
        return named
    if right in _word_classes()["preposition"] | _word_classes()["classifier"]:
        return "missing", "missing-preposition" if right in _word_classes()["preposition"] else "missing-classifier"
    if right and " " not in right and (_is_word(neighbours[0], right) or _is_word(right, neighbours[1])):
        return "missing", "missing-syllable"
    return error_type, OTHER


def _listed_grammar_error(wrong: str, right: str) -> Named | None:
    named = listed_changes("vi").get((wrong, right))
    return named if named and named[0] != "syllable" else None


def _slip(wrong: str, right: str) -> Named | None:
    syllable = parse(wrong)
    rule = slips_of(right).get(syllable.spelled() if syllable else wrong)
    return ("syllable", rule) if rule else None


def _swap_within_class(wrong: str, right: str) -> Named | None:
    for error_type, words in _word_classes().items():
        if wrong in words and right in words:
            return error_type, f"unsaid-{error_type}"
    return None


def _listed_with_neighbour(wrong: str, right: str, before: str, after: str) -> Named | None:
    """An edit holds only the syllable that differs, where a rule lists the whole word."""
    with_before = listed_changes("vi").get((f"{before} {wrong}", f"{before} {right}"))
    return with_before or listed_changes("vi").get((f"{wrong} {after}", f"{right} {after}"))


def _typo_or_other_word(wrong: str, right: str, before: str, after: str) -> Named:
    if parse(right) and not parse(wrong) and right in (wrong[1:], wrong[:-1]):
        return "syllable", "stray-key"
    are_syllables = all(map(parse, f"{wrong} {right}".split()))
    if not are_syllables or Levenshtein.distance(bare(wrong), bare(right), score_cutoff=_LONGEST_TYPO) <= _LONGEST_TYPO:
        return "syllable", OTHER
    both_end_words = _is_word(before, wrong) and _is_word(before, right)
    both_start_words = _is_word(wrong, after) and _is_word(right, after)
    return "word-choice", "shared-syllable" if both_end_words or both_start_words else OTHER


def _replacement(wrong: str, right: str, neighbours: tuple[str, str]) -> Named:
    """The explanations are tried from the most particular to the most general."""
    return (
        _listed_grammar_error(wrong, right)
        or _slip(wrong, right)
        or listed_changes("vi").get((wrong, right))
        or _swap_within_class(wrong, right)
        or _listed_with_neighbour(wrong, right, *neighbours)
        or _typo_or_other_word(wrong, right, *neighbours)
    )


def classify(wrong: str, right: str, neighbours: tuple[str, str]) -> Named:
    """The type and rule of an error between two tokens. The rule is "other" if none would make it."""
    if wrong.strip() == right.strip():
        return _spacing(wrong, right)
    typed = plain(wrong).lower()
    meant = plain(right).lower()
    if _has_no_words(typed + meant):
        return "punctuation", _punctuation_rule(typed, meant, neighbours[0])
    if typed == meant:
        return "capital", _capital_rule(wrong, right, neighbours[0])
    plain_neighbours = plain(neighbours[0]).lower(), plain(neighbours[1]).lower()
    if not typed or not meant:
        return _gap_or_extra(typed, meant, plain_neighbours)
    shorter, longer = sorted((typed, meant), key=len)
    if " " not in shorter and longer.endswith(f" {shorter}") and wrong.lstrip()[0].isupper() and right != right.lower():
        # A first word is extra or missing. The next is in the edit only for its capital.
        extra, gap = (side.removesuffix(shorter).strip() for side in (typed, meant))
        return _gap_or_extra(extra, gap, (plain_neighbours[0], shorter))
    if sorted(typed.split()) == sorted(meant.split()):
        return "order", _order_rule(normal_form("NFC", right.strip()))
    if typed.replace(" ", "") == meant.replace(" ", "") and typed.count(" ") != meant.count(" "):
        return "syllable", "joined" if typed.count(" ") < meant.count(" ") else "split"
    return _replacement(typed, meant, plain_neighbours)

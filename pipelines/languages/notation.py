"""Read one line of a rule, such as `$governor [đến|tới] > cho bằng`. docs/reference/rules.md explains the notation."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gecforge.pipelines.languages.word_sets import (
    ANY_WORD,
    EDGE,
    RuleMistake,
    Sets,
    WordSet,
    literal,
    phrase_set,
    plain,
)
from gecforge.schemas.recipe import LONGEST_PHRASE

MOST_ELEMENTS = 12
LONGEST_REPEAT = 40  # words. With the cap on elements, this bounds the work at each place in a sentence
_USUAL_REPEAT = 24  # words, for * and +: a long clause
_REPEATS = {"": (1, 1), "?": (0, 1), "*": (0, _USUAL_REPEAT), "+": (1, _USUAL_REPEAT)}

# What becomes of the span. REPLACE puts a phrase there, which may be empty.
ACTIONS = ("replace", "swap", "reverse", "twice", "lower", "lower-last", "capital", "title")
REPLACE, SWAP, REVERSE, TWICE, LOWER, LOWER_LAST, CAPITAL, TITLE = range(len(ACTIONS))

_PART = re.compile(r"[\[\]/]|(?:'[^']+'|[^\s\[\]/])+")
_GROUPED = re.compile(r"\([\w$<].*[\w>]\)")  # as in a regular expression
_REPEAT = re.compile(r"(.+?)([?*+]|\{(\d+),(\d+)\}|)")


class Element(NamedTuple):
    """From `fewest` to `most` words of a set."""

    words: WordSet
    fewest: int = 1
    most: int = 1

    @property
    def can_anchor(self) -> bool:
        """Whether every match has one word here, so that matches can be looked up by that word."""
        return self.fewest == self.most == 1 and not self.words.classes & EDGE


class Output(NamedTuple):
    """One thing that a span may become."""

    action: int
    phrase: str = ""
    is_exact: bool = False  # written as it is typed, not in the case of the text


class Pattern(NamedTuple):
    """The span is the elements from `first` up to `end`. A swap turns it at `turn`."""

    elements: list[Element]
    first: int
    turn: int
    end: int
    outputs: list[Output]


def _element(written: str, sets: Sets) -> Element:
    found = _REPEAT.fullmatch(written)
    assert found
    if _GROUPED.fullmatch(found[1]):
        raise RuleMistake(f"{written}: write it without parentheses, or quote it to mean the characters themselves")
    fewest, most = (int(found[3]), int(found[4])) if found[3] else _REPEATS[found[2]]
    if not max(fewest, 1) <= most <= LONGEST_REPEAT:
        raise RuleMistake(f"{written}: a repeat is {{fewest,most}}, and most is from 1 to {LONGEST_REPEAT}")
    return Element(sets(found[1]), fewest, most)


def _outputs(written: str, sets: Sets) -> list[Output]:
    if written == "-":
        return [Output(REPLACE)]
    if written.startswith("$"):
        members = sets.by_name(written[1:]).members()
        if not members:
            raise RuleMistake(f"{written} lists no phrase to put in")
        return [Output(REPLACE, member) for member in members]
    if written.startswith("@"):
        if written[1:] not in ACTIONS[1:]:
            raise RuleMistake(f"unknown action {written}; choose from: @{', @'.join(ACTIONS[1:])}")
        return [Output(ACTIONS.index(written[1:]))]
    if written in ACTIONS[1:]:
        raise RuleMistake(f"write @{written} for the action, or '{written}' for the word")
    if "|" in written and not written.startswith("'"):
        raise RuleMistake(f"{written}: part the outputs by spaces")
    return [Output(REPLACE, literal(written))]


def _with_last_token(phrase: str, written: str) -> Output:
    """The output `~x` for one phrase. Without spaces, a token is a character."""
    head = phrase.rpartition(" ")[0] + " " if " " in phrase else phrase[:-1]
    return Output(REPLACE, plain(head + (literal(written[1:]) if written[1:] else "")))


def _check(pattern: Pattern, has_turn: bool) -> None:
    actions = {output.action for output in pattern.outputs}
    if len(pattern.elements) > MOST_ELEMENTS:
        raise RuleMistake(f"a pattern has at most {MOST_ELEMENTS} elements")
    if not any(element.can_anchor for element in pattern.elements):
        raise RuleMistake("a pattern needs one element that is not optional, not repeated and not an edge")
    if SWAP in actions and not pattern.first < pattern.turn < pattern.end:
        raise RuleMistake("@swap needs two parts, as in [a / b]")
    if has_turn and SWAP not in actions:
        raise RuleMistake("only @swap uses a /; to mean the character itself, quote it: '/'")
    if pattern.first == pattern.end and not all(output.phrase for output in pattern.outputs):
        raise RuleMistake("an empty [] can only have a phrase put into it")
    span = pattern.elements[pattern.first : pattern.end]
    if len(span) == len(pattern.outputs) == 1 and span[0] == Element(WordSet(0, {pattern.outputs[0].phrase: ANY_WORD})):
        raise RuleMistake("the output is the same as the [span], so nothing would change")


def read_pattern(line: str, sets: Sets) -> Iterator[Pattern]:
    """A line is one pattern, or one for each phrase of its span if it has a `~` output."""
    parts = _PART.findall(line)
    if parts.count(">") != 1 or parts[-1] == ">":
        raise RuleMistake("expected elements, then > with a space on each side, then what the [span] becomes")
    context = parts[: parts.index(">")]
    results = parts[parts.index(">") + 1 :]
    if listed := [written for written in results[:-1] if written[-1] == "," and written[:-1].isalpha()]:
        raise RuleMistake(f"{listed[0]} part the outputs by spaces alone, or quote this one to keep its comma")
    marks = [part for part in context if part in ("[", "/", "]")]
    if marks not in (["[", "]"], ["[", "/", "]"]):
        raise RuleMistake("mark what changes with one pair of brackets: a [b] c, or [a / b] for @swap")

    elements: list[Element] = []
    places: dict[str, int] = {}
    for part in context:
        if part in marks:
            places[part] = len(elements)
            continue
        element = _element(part, sets)
        if "[" in places and "]" not in places:  # The sentence's edge cannot be changed.
            element = element._replace(words=element.words._replace(classes=element.words.classes & ~EDGE))
        elements.append(element)
    first = places["["]
    endings = [written for written in results if written.startswith("~")]
    outputs = [output for written in results if written not in endings for output in _outputs(written, sets)]
    pattern = Pattern(elements, first, places.get("/", first), places["]"], outputs)
    _check(pattern, "/" in places)
    if not endings:
        yield pattern
        return
    if pattern.end != first + 1 or elements[first].words.classes or not elements[first].can_anchor:
        raise RuleMistake("~ needs a span that is one list of phrases")
    for phrase in elements[first].words.members():
        yield pattern._replace(
            elements=[*elements[:first], Element(phrase_set(phrase)), *elements[first + 1 :]],
            outputs=outputs + [_with_last_token(phrase, written) for written in endings],
        )


def sides_of(line: str) -> tuple[str, str]:
    """The right and the wrong phrase of a line such as `chẩn đoán > chuẩn đoán`."""
    sides = [plain(side) for side in line.split(">")]
    if len(sides) != 2 or not all(0 < len(side) <= LONGEST_PHRASE for side in sides):
        raise RuleMistake(f"expected right > wrong, each of 1 to {LONGEST_PHRASE} characters")
    return sides[0], sides[1]


def _has_case_of_its_own(word: str) -> bool:
    """Tell a word such as iPhone or COVID-19. One in capitals alone may only have been typed that way."""
    return word[1:] != word[1:].lower() and not (word.isalpha() and word.isupper())


def confusion_pattern(right: str, wrong: str) -> Pattern:
    """The pattern that turns one phrase into another. Case follows the text, unless the case is the mistake."""
    right = plain(right)
    wrong = plain(wrong)
    if not right or not wrong:
        raise RuleMistake("a phrase cannot be only spaces")
    if right == wrong:
        raise RuleMistake(f"the right and the wrong phrase are both {right!r}")
    is_exact = right.lower() == wrong.lower() or _has_case_of_its_own(right.split()[0])
    if not is_exact and right != right.lower():
        right_words = right.split()
        wrong = " ".join(
            word.lower() if at < len(right_words) and (right_words[at].istitle() or right_words[at].isupper()) else word
            for at, word in enumerate(wrong.split())
        )
    return Pattern([Element(phrase_set(right))], 0, 0, 1, [Output(REPLACE, wrong, is_exact)])

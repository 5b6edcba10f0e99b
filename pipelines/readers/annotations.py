"""Records that describe their corrections rather than spell them out: VSEC, Viwiki-spelling, FCGEC and YACLC."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import orjson

from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.columns import TEXT, Fields

Corrected = tuple[str, list[str]]  # a sentence and its references
Interpreter = Callable[[Fields, str | None], Iterator[Corrected]]  # the second argument is the language, if known

_MODIFIED_LENGTH = re.compile(r"MOD_(\d+)")
_SENTENCE_OPENING = 16  # characters by which a cleaned sentence is found again in its paragraph


class _Change(NamedTuple):
    start: int
    end: int
    choices: Sequence[str]


def _references(text: str, changes: Sequence[_Change]) -> list[str]:
    """The first reference takes each change's first choice, the second its second if it has one, and so on."""
    references = []
    for choice in range(max((len(change.choices) for change in changes), default=1)):
        pieces = []
        read = 0
        for start, end, choices in sorted(changes, key=lambda change: change[:2]):
            if not read <= start <= end <= len(text):
                raise ValueError(f"a correction at offset {start} overlaps another, or lies outside the text")
            pieces += [text[read:start], choices[choice if choice < len(choices) else 0]]
            read = end
        references.append("".join(pieces) + text[read:])
    return references


def _vsec(record: Fields, lang: str | None) -> Iterator[Corrected]:
    """Each syllable as typed, and what it should be."""
    typed = []
    meant: list[str] = []
    for label in record["annotations"]:
        typed.append(label["current_syllable"])
        meant += typed[-1:] if label["is_correct"] else label["alternative_syllables"][:1]
    yield " ".join(typed), [" ".join(filter(None, meant))]


def _sentence_starts(article: str, lang: str) -> list[int]:
    """Offsets into the article as typed. The language's splitter sees normalised text, whose offsets differ."""
    starts = {0, *(found.end() for found in re.finditer("\n", article))}
    searched = 0
    for sentence in language(lang).clean([article]).sentences.to_strings():
        start = article.find(sentence[:_SENTENCE_OPENING], searched, searched + 4 * len(sentence) + 5000)
        if start >= 0:
            starts.add(start)
            searched = start + max(len(sentence) * 3 // 4, 1)
    return sorted(starts)


def _viwiki(record: Fields, lang: str | None) -> Iterator[Corrected]:
    """A whole article, with the offset of each typo. It is cut into sentences."""
    article = record[TEXT]
    changes = []
    for mistake in record["mistakes"]:
        start = int(mistake["start_offset"])
        end = start + len(mistake["text"])
        if start < 0 or article[start:end] != mistake["text"]:
            raise ValueError(f"the text has {article[start:end]!r} at offset {start}, not {mistake['text']!r}")
        changes.append(_Change(start, end, _choices(mistake["suggest"])))
    inside = {offset for change in changes for offset in range(change.start + 1, change.end)}
    starts = [start for start in _sentence_starts(article, lang or "vi") if start not in inside]
    by_sentence: list[list[_Change]] = [[] for _ in starts]
    for change in changes:
        at = bisect_right(starts, change.start) - 1
        by_sentence[at].append(_Change(change.start - starts[at], change.end - starts[at], change.choices))
    for (start, end), its_changes in zip(pairwise([*starts, len(article)]), by_sentence, strict=True):
        if article[start:end].strip():
            yield article[start:end], _references(article[start:end], its_changes)


def _choices(labels: str | list[str]) -> list[str]:
    if labels == []:
        raise ValueError("an annotation offers no correction")
    return [labels] if isinstance(labels, str) else labels


def _fcgec_references(sentence: str, operations: dict[str, Any]) -> list[str]:
    """The order of the characters changes first, and the other operations count in the new order."""
    if "Switch" in operations:
        sentence = "".join(sentence[at] for at in operations["Switch"])
    changes = []
    for modified in operations.get("Modify", ()):
        length = _MODIFIED_LENGTH.match(modified["tag"])
        end = modified["pos"] + (int(length[1]) if length else 1)
        changes.append(_Change(modified["pos"], end, _choices(modified["label"])))
    replaced = {at for change in changes for at in range(change.start, change.end)}
    changes += [_Change(at, at + 1, [""]) for at in set(operations.get("Delete", ())) - replaced]
    for inserted in operations.get("Insert", ()):
        after = inserted["pos"] + 1
        changes.append(_Change(after, after, _choices(inserted["label"])))
    return _references(sentence, changes)


def _fcgec(record: Fields, lang: str | None) -> Iterator[Corrected]:
    """A list of operations for each reference, itself stored as JSON."""
    sentence = record["sentence"]
    listed = record["operation"]
    alternatives = orjson.loads(listed or "[]") if isinstance(listed, str) else listed
    references = [reference for operations in alternatives for reference in _fcgec_references(sentence, operations)]
    yield sentence, references or ([] if int(record.get("error_flag") or 0) else [sentence])


def _yaclc(record: Fields, lang: str | None) -> Iterator[Corrected]:
    """Every annotator's correction: the minimal ones, and those made for fluency."""
    yield record["sentence_text"], [annotation["correction"] for annotation in record["sentence_annos"]]


def _lists(record: Fields, name: str, key: str) -> bool:
    """Whether a field is a list of objects with this key, or an empty list."""
    items = record.get(name)
    return isinstance(items, list) and (not items or (isinstance(items[0], dict) and key in items[0]))


def interpreter_of(record: Fields) -> Interpreter | None:
    """The function that reads a record of this kind. It raises KeyError, ValueError or the like for a broken one."""
    if record.get("annotations") and _lists(record, "annotations", "current_syllable"):
        return _vsec
    if TEXT in record and _lists(record, "mistakes", "start_offset"):
        return _viwiki
    if "sentence" in record and "operation" in record:
        return _fcgec
    if "sentence_text" in record and _lists(record, "sentence_annos", "correction"):
        return _yaclc
    return None

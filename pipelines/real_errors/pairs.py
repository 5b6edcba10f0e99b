"""Pairs of wrong and corrected sentences: normalised, each once, and with the edits between them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from gecforge.pipelines.languages.protocol import Language, scripts_of
from gecforge.pipelines.languages.recognition import language_of, named
from gecforge.pipelines.readers.documents import origin_of
from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.labelled import Labelled, labelled_in
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.pipelines.readers.records import batches_by_size
from gecforge.pipelines.real_errors.correlatives import with_correlatives
from gecforge.pipelines.real_errors.dense_edits import are_dense, dense_edits
from gecforge.pipelines.text.alignment import edits_between
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.edits import corrected_texts
from gecforge.pipelines.text.likeness import pair_fault
from gecforge.pipelines.text.tally import Tally
from gecforge.pipelines.text.unicode import HAN
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.rows import Edit

_BATCH_CHARACTERS = 1 << 20
_LANGUAGE_SAMPLE = 1000  # sentences
_MOST_STRAY = 0.1  # of a sentence's characters; with more, it is simply written in the other script
_FEW_STRAYS = 2  # characters of the wrong form that even a short sentence may have as errors


class Pair(NamedTuple):
    """A sentence, and the edits that make one of its corrections."""

    text: str
    edits: list[Edit]
    origin: list[str]
    is_dense: bool = False  # whether it was read as dense noise, as all the pairs of one input are or none


def targets_of(pairs: Sequence[Pair]) -> list[str]:
    """Each text with its edits applied."""
    return corrected_texts([pair.text for pair in pairs], [pair.edits for pair in pairs])


def target_spans(edits: Sequence[Edit]) -> Iterator[tuple[int, int]]:
    """Yield where each edit's replacement stands in the corrected sentence."""
    shift = 0
    for edit in edits:
        yield edit.start + shift, edit.start + shift + len(edit.replacement)
        shift += len(edit.replacement) - (edit.end - edit.start)


class _Sides(NamedTuple):
    text: str
    target: str


def _characters_in(sentence: Labelled) -> int:
    return sum(map(len, sentence.forms)) + 1


def _converted_alike(typed: _Sides, sides: _Sides) -> _Sides:
    """Mend the wrong side where converting its script would make an edit, or hide one.

    A character that the corrector left alone takes the target's form. A stray character of the other script, which
    the corrector replaced, is the error, and stays as it was typed.
    """
    typed_text, typed_target = map(HAN.findall, typed)
    text, target = map(HAN.findall, sides)
    if (text, target) == (typed_text, typed_target) or (len(text), len(target)) != (len(typed_text), len(typed_target)):
        return sides
    converted = sum(map(str.__ne__, typed_text, text))
    if target == typed_target and converted <= max(1, _MOST_STRAY * len(text)):
        text = typed_text
    for block in Levenshtein.editops(typed_text, typed_target).as_matching_blocks():
        text[block.a : block.a + block.size] = target[block.b : block.b + block.size]
    characters = iter(text)
    return _Sides(HAN.sub(lambda _: next(characters), sides.text), sides.target)


def _normalised(language: Language, typed: Sequence[_Sides]) -> list[_Sides]:
    """The two sides go as one document, so that both are converted from another script or neither is."""
    documents = [" ".join(text.splitlines()) + "\n" + " ".join(target.splitlines()) for text, target in typed]
    sides = []
    for document, alone in zip(language.normalise(documents).to_strings(), typed, strict=True):
        lines = document.split("\n")
        # A side may vanish in normalising, or gain a line break from an entity.
        both = _Sides(*(lines if len(lines) == 2 else language.normalise(alone).to_strings()))
        sides.append(both if both == alone else _converted_alike(alone, both))
    return sides


def _han_distance(sides: _Sides) -> int:
    return Levenshtein.distance(HAN.findall(sides.text), HAN.findall(sides.target))


def _lost_in_conversion(typed: _Sides, sides: _Sides) -> bool:
    """Whether a corrected character became the same as the wrong one, as 發 and 髮 both become 发."""
    return typed != sides and _han_distance(sides) < _han_distance(typed)


def _in_one_script(language: Language, pairs: Sequence[_Sides]) -> list[_Sides]:
    """Pairs whose script is kept. Where a corrector converted the whole sentence, that is undone: it is no edit."""
    scripts = scripts_of(language.FOLDER.name)
    assert scripts
    readable = scripts.read_as_first(Text.of(list(chain.from_iterable(pairs)))).to_strings()
    mended = []
    for sides, text, target in zip(pairs, readable[::2], readable[1::2], strict=True):
        converted = Levenshtein.distance(*sides) - Levenshtein.distance(text, target)
        if converted > max(_FEW_STRAYS, _MOST_STRAY * len(text)):
            sides = _Sides(sides.text, *scripts.in_script_of([sides.text], [sides.target]))
        mended.append(sides)
    return mended


def _fault(typed: _Sides, sides: _Sides) -> str | None:
    """Why a pair is of no use."""
    if fault := pair_fault(*sides):
        return fault
    if sides.text == sides.target and _lost_in_conversion(typed, sides):
        return "script-only"
    return None


def _usable(
    batch: list[Labelled], language: Language, reading: ReadOptions, tally: Tally
) -> list[tuple[_Sides, list[str]]]:
    """Give the normalised sides and the origin of each pair that has no fault."""
    dropped: dict[str, list[str]] = defaultdict(list)
    dropped["no-correction"] = [sentence.source for sentence in batch if not sentence.references]
    owners = [sentence for sentence in batch for _ in sentence.references]
    written = [_Sides(sentence.source, reference) for sentence in batch for reference in sentence.references]
    kept = []
    normalised = _normalised(language, written)
    if reading.keep_script:
        normalised = _in_one_script(language, normalised)
    for sentence, typed, sides in zip(owners, written, normalised, strict=True):
        if fault := _fault(typed, sides):
            dropped[fault].append(" → ".join(typed))
        else:
            kept.append((sides, origin_of(sentence.origin, reading.source, reading.license)))
            tally.add("refused", "script", count=_lost_in_conversion(typed, sides))
    for reason, samples in dropped.items():
        tally.drop(reason, Text.of(samples))
    return kept


def _aligned(
    kept: list[tuple[_Sides, list[str]]], language: Language, is_dense: bool, seen: set[int], tally: Tally
) -> list[Pair]:
    """`seen` has the hashes of the pairs so far."""
    texts = [sides.text for sides, _ in kept]
    align = dense_edits if is_dense else edits_between
    edits = list(align(language, texts, [sides.target for sides, _ in kept]))
    pairs = []
    duplicates = []
    for (sides, origin), its_edits, target in zip(kept, edits, corrected_texts(texts, edits), strict=True):
        if target != sides.target:
            is_spacing = "".join(target.split()) == "".join(sides.target.split())
            tally.add("refused", "spacing" if is_spacing else "accepted-spelling")
        if hash((sides.text, target)) in seen:
            duplicates.append(sides.text)
        else:
            seen.add(hash((sides.text, target)))
            its_edits = with_correlatives(language.FOLDER.name, sides.text, its_edits)
            pairs.append(Pair(sides.text, its_edits, origin, is_dense))
    if duplicates:
        tally.drop("duplicate", Text.of(duplicates))
    return pairs


def language_of_pairs(files: Sequence[Input], reading: ReadOptions) -> str:
    """Return the language of the first corrections. `read_pairs` then refuses any file that is in another."""
    texts = [sentence.forms[0] for sentence in islice(labelled_in(files, reading), _LANGUAGE_SAMPLE)]
    if not texts:
        raise GecforgeError(f"{files[0].shown}: no pairs of sentences")
    lang = language_of(texts)
    if not lang:
        raise GecforgeError(f"{files[0].shown}: the corrected text is {named(lang)}; check --lang and --encoding")
    return lang


def read_pairs(
    files: Sequence[Input], language: Language, reading: ReadOptions, tally: Tally, dense: bool | None = None
) -> Iterator[list[Pair]]:
    """Batches of pairs, one for each reference. What is dropped is counted in the tally.

    A target that differs only in spacing or in an accepted spelling follows the writer's form. Unless `dense` says
    whether the pairs are dense noise, the first batch that has an error decides it for all.
    """
    seen: set[int] = set()
    for batch in batches_by_size(labelled_in(files, reading, language.FOLDER.name), _characters_in, _BATCH_CHARACTERS):
        tally.add("documents", count=sum(sentence.records for sentence in batch))
        for sentence in batch:
            if sentence.labels and not sentence.references:
                raise GecforgeError(
                    f"{sentence.place}: CoNLL says where the errors are, but not how to correct them; "
                    "use the M2, TSV or JSON Lines form of this data"
                )
        kept = _usable(batch, language, reading, tally)
        changed = [sides for sides, _ in kept if sides.text != sides.target]
        if dense is None and changed:
            dense = are_dense(language, changed)
        if kept and (pairs := _aligned(kept, language, bool(dense), seen, tally)):
            yield pairs
    if not seen:
        reasons = ", ".join(f"{reason} {count:,}" for reason, count in tally.under("dropped").items())
        names = ", ".join(file.shown for file in files)
        raise GecforgeError(f"{names}: no pairs of sentences" + (f" (dropped: {reasons})" if reasons else ""))

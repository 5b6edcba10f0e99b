"""A trained model reads the corpus. What it marks is no target, and what it can mend is an error that a person made."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from operator import itemgetter

import numpy as np
import orjson
import pyarrow as pa

from gecforge.pipelines.generators.rows import Layout
from gecforge.pipelines.languages.protocol import KEPT, Language
from gecforge.pipelines.stages.clean import clean
from gecforge.pipelines.stages.decontaminate import EXCLUDED, TestSets
from gecforge.pipelines.stages.roles import OF_CORRECTION, ROLE, Role
from gecforge.pipelines.text.alignment import edits_between
from gecforge.pipelines.text.batch import Text, arrow, to_numpy
from gecforge.pipelines.text.edits import corrected_texts, packed_edits
from gecforge.pipelines.text.hashing import mixed
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.build_options import Checker
from gecforge.schemas.rows import CONTEXT, ORIGIN, Edit

ERRORS = "errors"  # a correction's column: its wrong sentence and that one's edits, as JSON
# The cleaner's reasons for a whole sentence with a mistake in it. These are the richest in real errors.
_MISTAKES = ("misspelled", "extra-word", "capital", "punctuation")
_STILL_FAULTY = "still-faulty"

Verdict = list[Edit] | None  # the edits that mend a sentence, or None if one of its findings is not safe to apply


def clean_and_mine(
    documents: Sequence[str],
    origins: Sequence[Text],
    language: Language,
    longest: int,
    tests: TestSets,
    checker: Checker,
) -> tuple[pa.Table, Tally]:
    """Give the table of `clean`, with the columns ROLE and ERRORS, and with one more row for each correction.

    That row's `sentence` and `template` are those of the corrected sentence, and its `hash` is of both sides.
    """
    sentences, tally = clean(documents, origins, language, longest, tests, spared=_MISTAKES)
    is_fit = to_numpy(sentences["reason"]) == KEPT
    sentences = sentences.drop_columns("reason")
    texts = sentences["sentence"].to_pylist()
    verdicts = list(_verdicts(texts, to_numpy(sentences["owner"]).tolist(), checker))
    roles = np.array(list(map(_role, verdicts)), np.int32)
    sentences = sentences.append_column(ROLE, arrow(roles)).append_column(ERRORS, pa.nulls(len(roles), pa.binary()))

    mended = sentences.take(arrow(np.flatnonzero(roles == Role.FOUND_ERROR)))
    parts = [sentences.take(arrow(np.flatnonzero(is_fit)))]
    if mended.num_rows:
        parts.append(_corrections(mended, list(filter(None, verdicts)), language, longest, tests, tally))
    return pa.concat_tables(parts), tally


def _role(verdict: Verdict) -> Role:
    if verdict is None:
        return Role.SUSPECTED_ERROR
    return Role.FOUND_ERROR if verdict else Role.TARGET


def _verdicts(sentences: list[str], owners: list[int], checker: Checker) -> Iterator[Verdict]:
    """The model reads a document's sentences together, since a word that the document repeats is probably meant."""
    by_owner = groupby(zip(owners, sentences, strict=True), itemgetter(0))
    documents = [[sentence for _, sentence in group] for _, group in by_owner]
    texts = list(map("\n".join, documents))
    distinct = list(dict.fromkeys(texts))
    findings = dict(zip(distinct, checker(distinct), strict=True))
    for lines, text in zip(documents, texts, strict=True):
        starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
        edits: list[list[Edit]] = [[] for _ in lines]
        doubtful = set()
        for finding in findings[text]:
            line = bisect_right(starts, finding.start) - 1
            if finding.is_safe and finding.replacement is not None:
                span = finding.start - starts[line], finding.end - starts[line]
                edits[line].append(Edit(*span, finding.replacement, finding.type, finding.rule))
            else:
                doubtful.add(line)
        yield from (None if line in doubtful else own for line, own in enumerate(edits))


def _corrections(
    mended: pa.Table, edits: list[list[Edit]], language: Language, longest: int, tests: TestSets, tally: Tally
) -> pa.Table:
    """Give the rows of the corrections that are fit to be targets: the cleaner keeps them, and no test set has them."""
    texts = mended["sentence"].to_pylist()
    targets = corrected_texts(texts, edits)
    recleaned, _ = clean(targets, [Text.of([""] * len(targets))] * len(ORIGIN), language, longest)
    pieces = zip(*(recleaned[name].to_pylist() for name in ("owner", "sentence", "template")), strict=True)
    templates = {row: template for row, sentence, template in pieces if sentence == targets[row]}

    right = Text.of(targets)
    is_excluded = tests.find(right, tally)
    is_fit = np.array([row in templates for row in range(len(targets))])
    tally.drop(OF_CORRECTION + EXCLUDED, right.take(np.flatnonzero(is_excluded)))
    tally.drop(OF_CORRECTION + _STILL_FAULTY, right.take(np.flatnonzero(~is_fit & ~is_excluded)))

    narrowed = _as_in_a_dataset(language, texts, targets, edits)
    errors = [orjson.dumps([text, list(map(tuple, own))]) for text, own in zip(texts, narrowed, strict=True)]
    changed = {
        "sentence": right.to_arrow(),
        "hash": arrow(mixed(right.hashes(), to_numpy(mended["hash"]))),
        "template": arrow(np.array([templates.get(row, 0) for row in range(len(targets))], np.int64)),
        ROLE: arrow(np.full(len(targets), Role.CORRECTION, np.int32)),
        ERRORS: pa.array(errors, pa.binary()),
    }
    columns = [changed.get(name, mended[name]) for name in mended.column_names]
    return pa.Table.from_arrays(columns, schema=mended.schema).take(arrow(np.flatnonzero(is_fit & ~is_excluded)))


def _as_in_a_dataset(
    language: Language, texts: list[str], targets: list[str], found: list[list[Edit]]
) -> Iterator[list[Edit]]:
    """Give each edit the span that `import` would. A finding of a missing word covers its neighbour, and an edit not.

    Where the alignment sees other errors than the model did, the findings stay as they are.
    """
    aligned = list(edits_between(language, texts, targets))
    for own, narrow, reached, target in zip(found, aligned, corrected_texts(texts, aligned), targets, strict=True):
        pairs = list(zip(own, narrow, strict=False))
        do_touch = all(new.start <= old.end + 1 and old.start <= new.end + 1 for old, new in pairs)
        if reached == target and len(own) == len(narrow) and do_touch:
            yield [new._replace(type=old.type, rule=old.rule) for old, new in pairs]
        else:
            yield own


def found_types(language: Language, model_types: Sequence[str]) -> list[str]:
    """Give the types of a dataset of found errors. A model may know some of its author's own."""
    return list(dict.fromkeys([*language.TYPES, *model_types]))


def found_rows(corrections: pa.Table, language: Language, types: Sequence[str]) -> pa.Table:
    """Lay some corrections out as rows of a dataset."""
    errors = list(map(orjson.loads, corrections[ERRORS].to_pylist()))
    rules: dict[tuple[str, str], int] = {}
    found = [[Edit(*fields) for fields in edits] for _, edits in errors]
    edits = packed_edits(found, lambda edit: rules.setdefault((edit.type, edit.rule), len(rules)))
    texts = Text.of([text for text, _ in errors])
    origin = {name: corrections[name] for name in CONTEXT.names}
    layout = Layout(language, list(rules), types)
    return layout.table(to_numpy(corrections["hash"]), texts, corrections["sentence"], edits, origin)

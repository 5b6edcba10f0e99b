"""The right answers, from an M2 file, a file of pairs or of conversations, a CoNLL file or a dataset."""

import hashlib
import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from typing import Literal, Protocol

import pyarrow as pa

from gecforge.pipelines.languages.protocol import language, language_codes
from gecforge.pipelines.languages.recognition import language_of
from gecforge.pipelines.metrics import plain_tokens
from gecforge.pipelines.metrics.conversations import conversation_pairs, holds_conversations
from gecforge.pipelines.readers.labelled import Labelled, find_labelled, labelled_in
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.pipelines.text.alignment import AlignedLanguage
from gecforge.pipelines.text.unicode import normal_form
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import MANIFEST, Manifest
from gecforge.schemas.rows import Edit
from gecforge.storage.dataset import Dataset
from gecforge.storage.paths import PathLike, listed
from gecforge.storage.places import Place

Kind = Literal["m2", "pairs", "conll", "dataset"]
DATASET_COLUMNS = ["text", "target", "edits"]
PLAIN = "plain"  # in place of the code of a language that we do not know
_LANGUAGE_TAG = re.compile(rf"({PLAIN}|[a-z]{{2,3}})(?:[-_][a-z0-9]+)*")  # en, or zh-Hant
_log = logging.getLogger("gecforge")


class ScoredLanguage(AlignedLanguage, Protocol):
    """What scoring needs from a language."""

    TYPES: tuple[str, ...]


def scored_language(lang: str) -> ScoredLanguage:
    """One of our languages by its code, or the stand-in for PLAIN."""
    return plain_tokens if lang == PLAIN else language(lang)


def can_be_scored(sentence: Labelled) -> bool:
    """Return False for a sentence that its annotators could not correct."""
    return bool(sentence.references or sentence.labels)


@dataclass(frozen=True)
class Gold:
    """The sentences of a test set. Where a source takes several rows, each row has all of its references."""

    name: str
    kind: Kind
    lang: str  # one of our codes, or PLAIN
    sentences: list[Labelled]
    rows: list[Labelled]  # one for each line of a file of pairs, or each row of a dataset
    labels: Sequence[str] = ()  # what a dataset's label numbers stand for
    split: str | None = None
    ids: Sequence[str] = ()  # of a dataset's rows
    keys: frozenset[str] = frozenset()  # the other fields of a file's records
    is_model_labelled: bool = False

    @property
    def language(self) -> ScoredLanguage:
        return scored_language(self.lang)

    @property
    def is_spaced(self) -> bool:
        """Whether spaces part its words."""
        return self.language.IS_SPACED

    @cached_property
    def sources(self) -> list[str]:
        return [sentence.source for sentence in self.sentences]

    @cached_property
    def reference_texts(self) -> list[str]:
        """The references of all sentences, one after another."""
        return [reference for sentence in self.sentences for reference in sentence.references]

    def layouts(self) -> dict[int, list[Labelled]]:
        """What the lines of an output may stand for, by how many there are."""
        distinct = list({sentence.source: sentence for sentence in self.sentences}.values())
        candidates = [distinct, self.rows, self.sentences] if self.kind in ("pairs", "dataset") else [self.sentences]
        # A model may have been run on `export --format source`, which repeats a source for each of its references.
        by_reference = [sentence for sentence in self.sentences for _ in sentence.references]
        return {len(sentences): sentences for sentences in [by_reference, *candidates] if sentences}

    def with_only(self, sentences: list[Labelled]) -> "Gold":
        """Return the gold with those of these sentences that can be scored."""
        kept = list(filter(can_be_scored, sentences))
        if not kept:
            raise GecforgeError(f"{self.name}: no sentence has a correction to score against")
        return replace(self, sentences=kept, rows=kept, ids=())

    def signature(self, metric: str, settings: dict[str, str]) -> str:
        """All that a score depends on besides the output. Scores with one signature can be compared."""
        labelled = (zip(sentence.tokens or (), sentence.labels or (), strict=True) for sentence in self.sentences)
        tokens = (f"{token} {label}" for pairs in labelled for token, label in pairs)
        contents = "\n".join([*self.sources, *self.reference_texts, *tokens])
        fields = {
            "gold": f"{self.kind}-{hashlib.sha256(contents.encode()).hexdigest()[:8]}",
            **({"labels": "model"} if self.is_model_labelled else {}),
            "references": str(max(len(sentence.references) or 1 for sentence in self.sentences)),
            "lang": self.lang,
            **settings,
            "version": version("gecforge"),
        }
        return "|".join([metric, *(f"{key}:{value}" for key, value in fields.items())])


def _grouped(rows: list[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """The sentences and the rows, once each row has every reference of its source.

    A mere repeat of a row stays a sentence of its own, as the scorers of spelling have it.
    """
    references: dict[str, dict[str, list[Edit]]] = {row.source: {} for row in rows}  # each with a dataset's edits
    for row in rows:
        for at, reference in enumerate(row.references):
            references[row.source].setdefault(reference, row.edits[at] if row.edits else [])
    whole = {source: Labelled(source, list(known), edits=list(known.values())) for source, known in references.items()}
    rows = [whole[row.source] for row in rows]
    has_several = any(len(known) > 1 for known in references.values())
    return list(whole.values()) if has_several else rows, rows


def gold_of_tables(tables: Iterable[pa.Table], manifests: Sequence[Manifest], split: str, name: str) -> Gold:
    """Make gold of the DATASET_COLUMNS of datasets in one language. Imported rows with one text are its references."""
    rows = [
        Labelled(row["text"], [row["target"]], edits=[[Edit(**edit) for edit in row["edits"]]])
        for table in tables
        for row in table.to_pylist()
    ]
    if not rows:
        raise GecforgeError(f"{name}: no {split} rows")
    is_imported = any(manifest.recipe is None for manifest in manifests)
    sentences, rows = _grouped(rows) if is_imported else (rows, rows)
    return Gold(name, "dataset", manifests[0].lang, sentences, rows, manifests[0].labels, split)


def _read_dataset(folder: PathLike, split: str | None) -> Gold:
    dataset = Dataset(folder)
    split = split or next(reversed(dataset.manifest.splits), "test")
    columns = ["id", *DATASET_COLUMNS]
    tables = [table for shard in dataset.shards(split) for table in dataset.tables(shard, columns=columns)]
    ids = [row_id for table in tables for row_id in table["id"].to_pylist()]
    gold = gold_of_tables(tables, [dataset.manifest], split, str(folder))
    if dataset.manifest.model_labelled:
        model = dataset.manifest.proofreader
        _log.warning(f"{folder}: the gold is model-labelled, so a score measures agreement with the model {model}")
    return replace(gold, ids=ids, is_model_labelled=dataset.manifest.model_labelled)


def _chosen_language(tag: str) -> str:
    code = _LANGUAGE_TAG.fullmatch(tag.lower())
    if not code:
        raise GecforgeError(f"--lang takes a code such as {', '.join(language_codes())} or en, not {tag!r}")
    return code[1] if code[1] in language_codes() else PLAIN


def _composed(text: str) -> str:
    return normal_form("NFC", text).strip()


def _sentence_of(record: Labelled) -> Labelled:
    if record.tokens is not None:
        tokens = list(map(_composed, record.tokens))
        return Labelled(" ".join(tokens), [], tokens=tokens, labels=record.labels)
    return Labelled(_composed(record.source), list(map(_composed, record.references)), annotated=record.annotated)


def _read_files(paths: list[str], reading: ReadOptions, lang: str | None) -> Gold:
    name = ", ".join(paths)
    files, _ = find_labelled(paths, reading)
    if all(holds_conversations(file, reading) for file in files):
        records = [record for file in files for record in conversation_pairs(file, reading)]
    else:
        records = list(labelled_in(files, reading))
    if not records:
        raise GecforgeError(f"{name}: no sentences")
    kinds: set[Kind] = {
        "m2" if record.annotated else "pairs" if record.labels is None else "conll" for record in records
    }
    if len(kinds) > 1:
        raise GecforgeError(f"{name}: {' and '.join(sorted(kinds))} cannot be scored as one test set")
    [kind] = kinds
    sentences = rows = list(map(_sentence_of, records))
    if kind == "pairs":
        repeats = [max(record.records, 1) for record in records]  # An article is one record of many sentences.
        sentences, rows = _grouped([row for row, count in zip(rows, repeats, strict=True) for _ in range(count)])
    # The language is told by the corrections where there are any, since a source may be past recognition.
    lang = lang or language_of([sentence.forms[0] for sentence in sentences]) or PLAIN
    return Gold(name, kind, lang, sentences, rows, keys=frozenset(key for record in records for key in record.origin))


def read_gold(
    gold: PathLike | Iterable[PathLike], reading: ReadOptions, split: str | None = None, lang: str | None = None
) -> Gold:
    """Read the gold. Of a dataset, take by default its last split, which is usually the test split.

    Without `lang`, the language of a file is told from its text.
    """
    lang = None if lang is None else _chosen_language(lang)
    paths = listed(gold)
    if len(paths) == 1 and (Place.of(paths[0]) / MANIFEST).size() is not None:
        if reading != ReadOptions(encoding=reading.encoding):
            raise GecforgeError(f"{paths[0]} is a dataset, which has no format or columns to choose")
        dataset = _read_dataset(paths[0], split)
        if lang not in (None, dataset.lang):
            raise GecforgeError(f"{paths[0]} is a dataset in {dataset.lang}, which --lang cannot change")
        return dataset
    if split:
        raise GecforgeError(f"{', '.join(paths)}: only a dataset has splits")
    return _read_files(paths, reading, lang)

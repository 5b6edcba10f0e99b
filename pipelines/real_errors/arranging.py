"""Put imported rows in their split and their order, so that those which belong together stay together."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from gecforge.pipelines.stages.sentence_keys import keys_of
from gecforge.pipelines.text.batch import Text, arrow
from gecforge.storage.parcels import Parcel


def _loose_keys(sentences: Text) -> np.ndarray:
    """Equal for sentences that differ only in case, spacing, punctuation or an accepted spelling."""
    keys = sentences.hashes()  # stays for a sentence without letters
    found = keys_of(sentences)
    keys[found.owners] = found.keys
    return keys


def _families(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A number for each row, equal for rows that are linked by a chain of shared sentences."""
    sentences, ids = np.unique(np.append(sources, targets), return_inverse=True)
    parents = list(range(len(sentences)))

    def root(sentence: int) -> int:
        while parents[sentence] != sentence:
            parents[sentence] = parents[parents[sentence]]
            sentence = parents[sentence]
        return sentence

    source_ids, target_ids = ids.reshape(2, -1).tolist()
    for source, target in zip(source_ids, target_ids, strict=True):
        parents[root(source)] = root(target)
    return np.array([root(source) for source in source_ids])


def held_out(parcels: Sequence[Parcel], wanted: int) -> np.ndarray:
    """Whether each row is set aside: up to `wanted` rows, which share no source or target with the others."""
    hashes = []
    sources = []
    targets = []
    for table in map(Parcel.read, parcels):
        texts = Text.from_arrow(table["text"])
        hashes.append(texts.hashes())
        sources.append(_loose_keys(texts))
        targets.append(_loose_keys(Text.from_arrow(table["target"])))
    families = _families(np.concatenate(sources), np.concatenate(targets))
    sizes = np.bincount(families).tolist()
    chosen = []
    # The order of the hashes is as good as a random one, and does not depend on the order of the files.
    for family in dict.fromkeys(families[np.argsort(np.concatenate(hashes), kind="stable")].tolist()):
        if sizes[family] <= wanted:
            chosen.append(family)
            wanted -= sizes[family]
    return np.isin(families, chosen)


def grouped_rows(parcels: Sequence[Parcel], is_wanted: np.ndarray) -> Iterator[pa.Table]:
    """The wanted rows in their order, except that the rows of one `text` follow its first.

    Only the few rows that must move to an earlier parcel are held in memory.
    """
    hashes = np.concatenate([Text.from_arrow(parcel.read()["text"]).hashes() for parcel in parcels])
    _, first_rows, texts = np.unique(hashes, return_index=True, return_inverse=True)
    leaders = first_rows[texts]  # for each row, the first with its text
    bounds = np.cumsum([0] + [parcel.rows for parcel in parcels])
    starts = np.repeat(bounds[:-1], np.diff(bounds))  # for each row, where its parcel starts

    moving = np.flatnonzero(is_wanted & (leaders < starts))
    moved = []
    for parcel, start, end in zip(parcels, bounds, bounds[1:], strict=False):
        if len(rows := moving[(start <= moving) & (moving < end)]):
            moved.append(parcel.read().take(arrow(rows - start)))

    for parcel, start, end in zip(parcels, bounds, bounds[1:], strict=False):
        staying = start + np.flatnonzero(is_wanted[start:end] & (leaders[start:end] >= start))
        arriving = np.flatnonzero((start <= leaders[moving]) & (leaders[moving] < end))
        tables = [parcel.read().take(arrow(staying - start))]
        if len(arriving):
            tables.append(pa.concat_tables(moved).take(arrow(arriving)))
        order = np.argsort(leaders[np.append(staying, moving[arriving])], kind="stable")
        yield pa.concat_tables(tables).take(arrow(order))

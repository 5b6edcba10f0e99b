"""Documents become sentences that are fit to use."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from gecforge.pipelines.generators.catalogue import default_settings
from gecforge.pipelines.generators.rows import hexadecimal
from gecforge.pipelines.languages.protocol import KEPT, Cleaned, Language
from gecforge.pipelines.readers.formats.subtitles import CUE_TIMES
from gecforge.pipelines.stages.decontaminate import EXCLUDED, TestSets
from gecforge.pipelines.text.batch import Text, arrow, count_within
from gecforge.pipelines.text.hashing import mixed, uniform_draws
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.documents import HOLE
from gecforge.schemas.recipe import Recipe
from gecforge.schemas.rows import ORIGIN

_LOST_MARKUP = "lost-markup"
_SUBTITLES = "subtitles"
_SPLIT_SALT = 7  # Any number would do, but another would move documents to other splits.


def longest_of(recipe: Recipe) -> int:
    """The length of the longest sentence to keep. A recipe that was stored without one has the default recipe's."""
    return recipe.longest_sentence or default_settings(recipe.lang)["longest_sentence"]


def clean(
    documents: Sequence[str],
    origins: Sequence[Text],
    language: Language,
    longest: int,
    tests: TestSets | None = None,
    spared: Collection[str] = (),
) -> tuple[pa.Table, Tally]:
    """The sentences to keep, and the counts of those that were dropped. `origins` has a column for each of ORIGIN.

    Sentences of the `tests` are dropped too. Beside the CONTEXT columns and `sentence`, the table has:

    - `owner`: the index of the sentence's document in this batch;
    - `hash`: of the sentence;
    - `template`: a hash of the sentence without its names and numbers;
    - `draw`: its document's number from 0 to 1, which decides the split;
    - `tie`: a hash of its document and origin, to choose among copies that have the same draw.

    Sentences whose reason is among the `spared` are counted as dropped, and yet stay. The column `reason` then tells
    them from the others, which have KEPT there.
    """
    tally = Tally()
    cleaned = language.clean(documents, longest)
    reasons = _reasons(cleaned, language, tests, tally)
    staying = [KEPT, *(reason for reason, name in enumerate(language.DROP_REASONS) if name in spared)]
    kept = np.flatnonzero(np.isin(reasons, staying))
    sentences = cleaned.sentences.take(kept)
    owners = cleaned.owners[kept]

    # Where a document's lines break must not move it to another split.
    document_hashes = cleaned.documents.hashes(newline=" ")
    ties = document_hashes
    for column in origins:
        ties = mixed(ties, column.hashes())

    columns = {name: column.take(arrow(owners)) for name, column in stored_origins(origins, document_hashes).items()}
    columns["position"] = arrow((kept - np.searchsorted(cleaned.owners, owners)).astype(np.int32))
    columns["paragraph"] = arrow(cleaned.paragraphs[kept])
    columns["sentence"] = sentences.to_arrow()
    columns["owner"] = arrow(owners)
    columns["hash"] = arrow(sentences.hashes())
    columns["template"] = arrow(cleaned.templates[kept])
    columns["draw"] = arrow(uniform_draws(document_hashes, _SPLIT_SALT)[owners])
    columns["tie"] = arrow(ties[owners])
    if spared:
        columns["reason"] = arrow(reasons[kept].astype(np.int32))
    return pa.Table.from_arrays(list(columns.values()), list(columns)), tally


def _reasons(cleaned: Cleaned, language: Language, tests: TestSets | None, tally: Tally) -> np.ndarray:
    """Each sentence's reason to go, or KEPT. Those that have one are counted."""
    names = [*language.DROP_REASONS, _LOST_MARKUP, _SUBTITLES, EXCLUDED]
    chars, starts, ends = cleaned.sentences
    reasons = np.where(count_within(chars == ord(HOLE), starts, ends), names.index(_LOST_MARKUP), cleaned.reasons)
    reasons[_is_in_subtitles(cleaned)] = names.index(_SUBTITLES)
    if tests:
        reasons[tests.find(cleaned.sentences, tally)] = names.index(EXCLUDED)
    for reason, name in enumerate(names):
        if reason != KEPT:
            tally.drop(name, cleaned.sentences.take(np.flatnonzero(reasons == reason)))
    return reasons


def _is_in_subtitles(cleaned: Cleaned) -> np.ndarray:
    """For each sentence, whether its document has the times of a cue. Any line of that may be half a sentence."""
    chars, starts, _ = cleaned.sentences
    has_colon = (chars.take(starts + 1, mode="clip") == ord(":")) | (chars.take(starts + 2, mode="clip") == ord(":"))
    suspects = np.flatnonzero(has_colon)
    are_times = [CUE_TIMES.match(line) is not None for line in cleaned.sentences.take(suspects).to_strings()]
    return np.isin(cleaned.owners, cleaned.owners[suspects[np.array(are_times, np.bool_)]])


def stored_origins(origins: Sequence[Text], document_hashes: np.ndarray) -> dict[str, pa.Array]:
    """One row for each document. What is unknown is null, but a document without an id is named by its hash."""
    columns = {name: column.to_arrow(nulls=True) for name, column in zip(ORIGIN, origins, strict=True)}
    if columns["document"].null_count:
        ids = origins[ORIGIN.index("document")]
        ids_then_hashes = pa.concat_arrays([columns["document"], hexadecimal(document_hashes)])
        chosen = np.arange(ids.size) + np.where(ids.ends > ids.starts, 0, ids.size)
        columns["document"] = ids_then_hashes.take(arrow(chosen))
    return columns

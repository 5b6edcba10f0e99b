"""Pairs of wrong and corrected sentences: normalised, each once, and with the edits between them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gecforge.pipelines.languages.protocol import FOREIGN_TEXT, Language
from gecforge.pipelines.readers.documents import origin_of
from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.pair_files import written_pairs
from gecforge.pipelines.text.alignment import corrected, edits_between
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.rows import Edit


class Pair(NamedTuple):
    text: str
    edits: list[Edit]
    origin: list[str]

    @property
    def target(self) -> str:
        return corrected(self.text, self.edits)


def read_pairs(
    files: Sequence[Input], spoken: Language, encoding: str, source: str | None, license: str | None, tally: Tally
) -> Iterator[list[Pair]]:
    """Batches of pairs. A target that differs only in spacing or in an accepted spelling follows the writer's form."""
    seen: set[int] = set()
    for file in files:
        for typed, records in written_pairs(file, encoding):
            texts, targets, origins, dropped = [], [], [], {"empty-side": list[str](), "duplicate": list[str]()}
            normalised = spoken.normalise(typed).to_strings()
            tally.add("documents", count=len(records))
            for record, text, target in zip(records, normalised[::2], normalised[1::2], strict=True):
                if text and target and hash((text, target)) not in seen:
                    seen.add(hash((text, target)))
                    texts.append(text)
                    targets.append(target)
                    origins.append(origin_of(record, source, license))
                else:
                    dropped["duplicate" if text and target else "empty-side"].append(text or target)
            for reason, samples in dropped.items():
                tally.drop(reason, Text.of(samples))
            pairs = list(map(Pair, texts, edits_between(spoken, texts, targets), origins))
            for pair, target in zip(pairs, targets, strict=True):
                if pair.target != target:
                    is_spacing = "".join(pair.target.split()) == "".join(target.split())
                    tally.add("refused", "spacing" if is_spacing else "accepted-spelling")
            if pairs:
                _check_language(spoken, file, targets)
                yield pairs
    if not seen:
        raise GecforgeError(f"{', '.join(file.path for file in files)}: no pairs of sentences")


def _check_language(spoken: Language, file: Input, targets: list[str]) -> None:
    reasons = [spoken.DROP_REASONS[reason] for reason in spoken.clean(targets[:200]).reasons]
    if reasons.count(FOREIGN_TEXT) > 0.9 * len(reasons):
        raise GecforgeError(f"{file.path}: the corrected text is not {spoken.NAME}; check --lang and --encoding")

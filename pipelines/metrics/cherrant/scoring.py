"""The metric `cherrant`: compare an output's edits with those of its best reference."""

from collections.abc import Callable

from gecforge.pipelines.languages.zh.analysis.scripts import converter
from gecforge.pipelines.metrics.cherrant.alignment import Aligner
from gecforge.pipelines.metrics.cherrant.extraction import CharacterEdit, extract_edits
from gecforge.pipelines.metrics.counting import Counted, EditCounts, Judgement, check_size
from gecforge.pipelines.metrics.gold import Gold
from gecforge.pipelines.metrics.tokens import without_spaces
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.m2 import NO_ERROR
from gecforge.schemas.scores import CorrectionScores

# Annotators write this where they cannot tell what is missing. It is one token, so one private character stands for it.
_MISSING_PART = "[缺失成分]"
_MISSING_PART_TOKEN = "\U000f0000"
_REFERENCES_TO_TELL_SCRIPT = 200


def _merit(correct: int, proposed: int, gold: int) -> tuple[float, int, int, int]:
    """ChERRANT judges a sentence by the reference that makes this highest. It rounds F0.5 to four places."""
    precision = correct / proposed if proposed else 1.0
    recall = correct / gold if gold else 1.0
    f05 = 1.25 * precision * recall / (0.25 * precision + recall) if precision + recall else 0.0
    return round(f05, 4), correct, -proposed, -gold


def _judged(proposed: list[CharacterEdit], wanted: list[CharacterEdit]) -> Judgement:
    """An edit is right if its span and correction are. One that several alignments hold counts for each of them."""
    proposed_changes = {edit[:3] for edit in proposed}
    wanted_changes = {edit[:3] for edit in wanted}
    right = [edit.type for edit in wanted if edit[:3] in proposed_changes]
    wrong = [edit.type for edit in proposed if edit[:3] not in wanted_changes]
    return Judgement(right, right + wrong, [edit.type for edit in wanted])


def _as_tokens(sentence: str) -> str:
    return without_spaces(sentence).replace(_MISSING_PART, _MISSING_PART_TOKEN)


def _is_traditional(gold: Gold) -> bool:
    sample = gold.reference_texts[:_REFERENCES_TO_TELL_SCRIPT]
    return 2 * sum(converter("t2s")(text) != text for text in sample) > len(sample)


def cherrant(outputs: list[str], gold: Gold) -> Counted[CorrectionScores]:
    """The references' edits are extracted here too, even from ChERRANT's own M2.

    Both sides then settle a close alignment in the same way, as they do in ChERRANT.
    """
    if gold.is_spaced:
        raise GecforgeError(f"cherrant is for Chinese, which {gold.name} is not; use --metric maxmatch")
    # ChERRANT turns corrections into Simplified script. For a Traditional test set, it has to be told not to.
    is_traditional = _is_traditional(gold)
    convert: Callable[[str], str] = str if is_traditional else converter("t2s")
    sources = list(map(_as_tokens, gold.sources))
    outputs = [convert(_as_tokens(output)) for output in outputs]
    references = {text: convert(_as_tokens(text)) for text in gold.reference_texts}
    aligner = Aligner([*sources, *outputs, *references.values()])
    counts = EditCounts(len(sources))
    for row, (source, output, sentence) in enumerate(zip(sources, outputs, gold.sentences, strict=True)):
        targets = [references[reference] for reference in sentence.references]
        check_size(row, len(source), max(map(len, [output, *targets])))
        # An output may say that there is no error, in place of repeating its source.
        proposed = [] if output == NO_ERROR else extract_edits(aligner, source, output)
        judgements = (_judged(proposed, extract_edits(aligner, source, target)) for target in targets)
        counts.add_best(row, judgements, _merit)
    script = "as-typed" if is_traditional else "simplified"
    return counts.scores("characters", gold.signature("cherrant", {"unit": "character", "script": script}))

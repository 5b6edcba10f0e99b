"""The metric `wer`: the words to replace, add and remove in an output, as a share of its reference's words."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import numpy as np
from rapidfuzz.distance import Levenshtein

from gecforge.pipelines.metrics import plain_tokens
from gecforge.pipelines.metrics.counting import Counted, check_size
from gecforge.pipelines.metrics.gold import PLAIN, Gold
from gecforge.pipelines.metrics.tokens import token_lists, without_spaces
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.unicode import normal_form
from gecforge.schemas.scores import ErrorRateScores, error_rate

_WORD_OR_MARK = re.compile(r"\w+|\S")
_Tokenize = Callable[[Sequence[str]], list[list[str]]]


def words_of(text: str) -> list[str]:
    """Cut a text into its runs of letters and digits, and its other characters one by one."""
    return _WORD_OR_MARK.findall(normal_form("NFC", text))


def _unit_of(gold: Gold) -> tuple[str, _Tokenize]:
    if gold.lang == PLAIN:  # Its script may have combining marks, or no spaces.
        return "word", lambda texts: token_lists(plain_tokens.tokenize(Text.of(texts)))
    if gold.is_spaced:
        return "word", lambda texts: list(map(words_of, texts))
    return "character", lambda texts: [list(without_spaces(text)) for text in texts]


def _count(output: list[str], reference: list[str]) -> tuple[int, int, int, int]:
    """Give a row of the counts that `error_rate` takes."""
    steps = [step.tag for step in Levenshtein.editops(reference, output)]
    return steps.count("replace"), steps.count("delete"), steps.count("insert"), len(reference)


def _counts(outputs: list[list[str]], references: Iterable[list[str]], gold: Gold) -> np.ndarray:
    """A sentence with several references is judged by the one that its output comes nearest."""
    references = iter(references)
    rows = []
    for row, (output, sentence) in enumerate(zip(outputs, gold.sentences, strict=True)):
        its_own = list(islice(references, len(sentence.references)))
        check_size(row, max(map(len, its_own)), len(output))
        rows.append(min((_count(output, reference) for reference in its_own), key=lambda count: sum(count[:-1])))
    return np.array(rows, np.int64)


def _lowered(sentences: list[list[str]]) -> list[list[str]]:
    return [[token.lower() for token in tokens] for tokens in sentences]


def word_error_rate(outputs: list[str], gold: Gold) -> Counted[ErrorRateScores]:
    """Score the outputs, and the sources too, which shows what the outputs gained."""
    unit, tokenize = _unit_of(gold)
    ours, sources, references = map(tokenize, (outputs, gold.sources, gold.reference_texts))
    lowered_references = _lowered(references)
    counts = _counts(_lowered(ours), lowered_references, gold)
    scores = ErrorRateScores(
        sentences=len(outputs),
        unit=unit,
        total=error_rate(counts),
        before=error_rate(_counts(_lowered(sources), lowered_references, gold)),
        with_case=error_rate(_counts(ours, references, gold)),
        signature=gold.signature("wer", {"unit": unit}),
    )
    return Counted(scores, counts)

"""The metric `spelling`: detection and correction, by sentence and by character."""

from itertools import islice
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from gecforge.pipelines.metrics.counting import Counted, check_size
from gecforge.pipelines.metrics.gold import PLAIN, Gold
from gecforge.pipelines.metrics.tokens import Tokenizer, without_spaces
from gecforge.schemas.scores import Score, SpellingScores, score, total_score

# What stands at each changed place of the source. A place is the index of a token, and whether it means the gap before.
Changes = dict[tuple[int, bool], tuple[str, ...]]


class _Verdict(NamedTuple):
    """How an output compares with one reference, in changed places."""

    proposed: int
    wanted: int
    detected: int
    corrected: int

    def merit(self) -> tuple[bool, int, int, int]:
        return self.corrected == self.proposed == self.wanted, self.corrected, self.detected, -self.wanted


def _changes(source: list[str], result: list[str]) -> Changes:
    """Sentences of one length are compared place by place, as SIGHAN does. Others are aligned first."""
    if len(source) == len(result):
        return {(at, False): (new,) for at, (old, new) in enumerate(zip(source, result, strict=True)) if old != new}
    changes: Changes = {}
    for step in Levenshtein.editops(source, result):
        place = step.src_pos, step.tag == "insert"
        changes[place] = changes.get(place, ()) + (() if step.tag == "delete" else (result[step.dest_pos],))
    return changes


def _verdict(proposed: Changes, wanted: Changes) -> _Verdict:
    detected = len(proposed.keys() & wanted.keys())
    return _Verdict(len(proposed), len(wanted), detected, corrected=len(proposed.items() & wanted.items()))


def _characters(sentences: list[str]) -> list[list[str]]:
    return [list(without_spaces(sentence)) for sentence in sentences]


def _score(correct: np.ndarray, proposed: np.ndarray, gold: np.ndarray) -> Score:
    return score(np.column_stack([correct, proposed, gold]).astype(np.int64), interval_beta=1)


def spelling(outputs: list[str], gold: Gold) -> Counted[SpellingScores]:
    """A sentence with several references is judged by the one that its output comes nearest."""
    tokenizer = Tokenizer.for_output(outputs, gold) if gold.is_spaced else None
    tokenize = tokenizer or _characters
    references = iter(tokenize(gold.reference_texts))
    verdicts = []
    for row, (source, output) in enumerate(zip(tokenize(gold.sources), tokenize(outputs), strict=True)):
        check_size(row, len(source), len(output))
        changes = _changes(source, output)
        targets = islice(references, len(gold.sentences[row].references))
        verdicts.append(max((_verdict(changes, _changes(source, target)) for target in targets), key=_Verdict.merit))
    proposed, wanted, detected, corrected = np.array(verdicts).T

    is_changed = proposed > 0
    is_wrong = wanted > 0
    is_false_alarm = is_changed & ~is_wrong
    successes = {
        name: is_wrong & (places == proposed) & (places == wanted)
        for name, places in (("detection", detected), ("correction", corrected))
    }
    counts = np.column_stack([successes["correction"], is_changed, is_wrong]).astype(np.int64)
    settings = {"unit": "character"}
    if tokenizer:
        unit = "token" if gold.lang == PLAIN else "syllable"
        settings = {"unit": unit, "spacing": "counted" if tokenizer.counts_spacing else "ignored"}
    scores = SpellingScores(
        sentences=len(outputs),
        total=total_score(counts, interval_beta=1),
        sentence={name: _score(success, is_changed, is_wrong) for name, success in successes.items()},
        pycorrector={name: _score(success, success | is_false_alarm, is_wrong) for name, success in successes.items()},
        character={"detection": _score(detected, proposed, wanted), "correction": _score(corrected, proposed, wanted)},
        accuracy=100 * float(np.mean(successes["correction"] | ~(is_wrong | is_changed))),
        false_alarms=100 * int(is_false_alarm.sum()) / max(int((~is_wrong).sum()), 1),
        signature=gold.signature("spelling", settings),
    )
    return Counted(scores, counts)

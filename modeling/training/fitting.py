"""Fit any model's thresholds: run it once at the lowest, on validation rows and on their clean targets."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from gecforge.checking.choices import MODEL_ALONE
from gecforge.checking.findings import Finding
from gecforge.checking.proofreader import Proofreader
from gecforge.checking.thresholds import ByType
from gecforge.modeling.evaluation import as_edited, findings_in, gold_of_rows
from gecforge.modeling.networks.protocol import Model
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.thresholds import (
    THRESHOLDS,
    Alarm,
    Basis,
    Verdict,
    basis_of,
    best_threshold,
    errors_by_type,
    quiet_thresholds,
)
from gecforge.pipelines.languages.checking import checking_of
from gecforge.pipelines.metrics.corrections import Edited, agreements
from gecforge.pipelines.metrics.gold_labels import GoldLabels, Mark
from gecforge.pipelines.metrics.tokens import Tokenizer
from gecforge.schemas.rows import Edit

_FALSE_MARKS_TO_AN_EDIT = 3  # A false edit costs a writer so much more than a false mark.
_EVEN_ODDS = 0.5
_NEVER = 1.0


class _Scorer:
    """Holds a model's findings in the rows of a basis. Only the types that those rows label are counted."""

    def __init__(self, proofreader: Proofreader, basis: Basis) -> None:
        self._gold = gold_of_rows(basis.rows)
        self._is_dense = proofreader.proposer.reads_noise
        found = findings_in(self._gold.sources, proofreader, self._gold)
        self._found = [[each for each in some if basis.types is None or each.type in basis.types] for some in found]

    def best_for_marks(self) -> float:
        """Each token of a finding counts, as it does in `evaluate`."""
        answers = GoldLabels(self._gold)
        verdicts = []
        for row, (source, findings) in enumerate(zip(self._gold.sources, self._found, strict=True)):
            marked = [
                (token, each.confidence or 0)
                for each in findings
                for token, label in enumerate(answers.labels_of(row, [Mark.in_text(source, each.start, each.end, "")]))
                if label
            ]
            verdicts.append([_judged_marks(marked, labels) for labels in answers.references[row]])
        return best_threshold(verdicts)

    def _judged_edits(self, findings: list[Finding], wanted: Sequence[Edit], right: Collection[int]) -> Verdict:
        """In dense noise a wrong fix of a wrong word is only a miss, since the word was no better before."""
        judged = [
            (each.replacement_confidence or 0, at in right)
            for at, each in enumerate(findings)
            if at in right or not (self._is_dense and _is_on_an_error(each, wanted))
        ]
        return Verdict(len(wanted), judged)

    def best_for_edits(self) -> float:
        """Each edit counts once, and is right if it gives the same text as one of the reference. Noise goes by F1."""
        applied = list(map(_applied, self._found))
        pairs = [
            (as_edited(sentence.source, findings), Edited(sentence.source, edits))
            for sentence, findings in zip(self._gold.sentences, applied, strict=True)
            for edits in sentence.edits
        ]
        tokenizer = Tokenizer(self._gold.lang, counts_spacing=self._gold.is_spaced)
        judged = zip(pairs, agreements(pairs, tokenizer), strict=True)
        verdicts = [
            [
                self._judged_edits(findings, wanted.edits, agreed.proposed)
                for (_, wanted), agreed in islice(judged, len(sentence.references))
            ]
            for sentence, findings in zip(self._gold.sentences, applied, strict=True)
        ]
        return best_threshold(verdicts, 1.0 if self._is_dense else 0.5)


def _judged_marks(marked: list[tuple[int, float]], labels: list[int]) -> Verdict:
    return Verdict(len(labels) - labels.count(0), [(confidence, labels[token] > 0) for token, confidence in marked])


def _is_on_an_error(finding: Finding, errors: Sequence[Edit]) -> bool:
    return any(error.start < finding.end and finding.start < error.end for error in errors)


def _applied(findings: Iterable[Finding]) -> list[Finding]:
    return [each for each in findings if each.is_safe]


def _quiet_thresholds(proofreader: Proofreader, rows: Rows, false_alarms: float) -> Iterator[dict[str, float]]:
    """Give those of marks, and then those of edits, by what the model finds in the rows' targets."""
    gold = gold_of_rows(rows)
    clean = list(dict.fromkeys(sentence.references[0] for sentence in gold.sentences))
    found = [each for findings in findings_in(clean, proofreader, gold) for each in findings]
    errors = errors_by_type(rows)
    is_calibrated = proofreader.proposer.second_opinion is not None
    allowed = false_alarms * len(clean)
    marks = [Alarm(each.type, each.confidence or 0) for each in found]
    yield quiet_thresholds(marks, errors, allowed, is_calibrated=is_calibrated)
    if not proofreader.proposer.reads_noise:  # Noisy text has no right words to spare.
        allowed /= _FALSE_MARKS_TO_AN_EDIT
    edits = [Alarm(each.type, each.replacement_confidence or 0) for each in _applied(found)]
    yield quiet_thresholds(edits, errors, allowed, is_calibrated=is_calibrated)


def _at_least(least: float, thresholds: dict[str, float]) -> ByType:
    return ByType(least, {name: threshold for name, threshold in thresholds.items() if threshold > least})


def fit_thresholds(model: Model, validation: Rows, sample: Rows) -> None:
    """Give the model's card its thresholds. `sample` is the part of the validation rows on which it is scored.

    Each is the one with the best score, or for a type that raises too many false alarms there, a higher one.
    """
    if model.false_alarms is None:
        return
    proposer = model.trial_proposer().with_threshold(float(THRESHOLDS[0]))
    proofreader = Proofreader(proposer, choices=MODEL_ALONE)
    basis = basis_of(validation, sample)
    scorer = _Scorer(proofreader, basis)
    for_edits = scorer.best_for_edits() if proposer.suggests else 0.0
    for_marks = scorer.best_for_marks() if model.VALIDATION.metric == "labels" else for_edits
    quiet_marks: dict[str, float] = {}
    quiet_edits: dict[str, float] = {}
    if model.false_alarms < 1:
        clean_rows = validation.at_most(model.VALIDATION.most_rows)
        quiet_marks, quiet_edits = _quiet_thresholds(proofreader, clean_rows, model.false_alarms)
        if not proposer.reads_noise:
            for_edits = max(for_edits, _EVEN_ODDS)
            # These fire too seldom for some thousand sentences to show that half of their edits are wrong.
            unproven = checking_of(proposer.lang).REWORDING_TYPES - (basis.types or set())
            quiet_edits |= dict.fromkeys(sorted(unproven.intersection(proposer.types)), _NEVER)
    marks = _at_least(for_marks, quiet_marks)
    edits = _at_least(for_edits, quiet_edits)
    fitted = {"threshold": marks.usual, "thresholds": marks.own}
    if proposer.suggests:
        fitted |= {"correction_threshold": edits.usual, "correction_thresholds": edits.own}
    model.card = model.card.model_copy(update=fitted)

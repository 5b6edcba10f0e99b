"""Fit any model's thresholds: run it once at the lowest, and judge each finding against the validation rows."""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Any

from gecforge.checking.findings import Finding
from gecforge.checking.proofreader import Proofreader
from gecforge.modeling.evaluation import as_edited, findings_in, gold_of_rows
from gecforge.modeling.networks.protocol import Model, ThresholdPolicy
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.thresholds import Basis, Trial, Verdict, basis_for_the_rest, basis_of, best_threshold
from gecforge.pipelines.metrics.corrections import Edited, agreements
from gecforge.pipelines.metrics.gold_labels import GoldLabels, Mark
from gecforge.pipelines.metrics.tokens import Tokenizer
from gecforge.schemas.rows import Edit


class _Fitter:
    """Holds a model's findings in the rows of a basis. Only the types that those rows label are counted."""

    def __init__(self, model: Model, policy: ThresholdPolicy, basis: Basis) -> None:
        self._policy = policy
        self._basis = basis
        self._least = max(policy.least, policy.least_on_built_rows if basis.types is None else 0)
        self._gold = gold_of_rows(basis.rows)
        self._proofreader = Proofreader(model.trial_proposer().with_threshold(self._least))
        self._in_texts = self._findings(self._gold.sources)
        needs_targets = basis.wrong_share is not None or policy.false_alarms < 1
        self._targets = [sentence.references[0] for sentence in self._gold.sentences if needs_targets]
        self._in_targets = self._findings(self._targets)

    def _findings(self, sentences: Sequence[str]) -> list[list[Finding]]:
        types = self._basis.types
        found = findings_in(sentences, self._proofreader, self._gold)
        return [[each for each in findings if types is None or each.type in types] for findings in found]

    def _best(self, trial: Trial, beta: float = 0.5) -> float:
        basis = self._basis
        best = best_threshold(trial, basis.wrong_share, self._policy.false_alarms, basis.slack, beta)
        return max(best, self._least)

    def for_marks(self) -> float:
        """Each token of a finding counts, as it does in `evaluate`."""
        answers = GoldLabels(self._gold)
        trial = Trial()
        for row, (source, findings) in enumerate(zip(self._gold.sources, self._in_texts, strict=True)):
            marked = [
                (token, each.confidence or 0)
                for each in findings
                for token, label in enumerate(answers.labels_of(row, [Mark.in_text(source, each.start, each.end, "")]))
                if label
            ]
            trial.add_text(_judged_marks(marked, labels) for labels in answers.references[row])
        for target, findings in zip(self._targets, self._in_targets, strict=True):
            marked_words = ((each, target[each.start : each.end].split() or [""]) for each in findings)
            trial.add_target([each.confidence or 0 for each, words in marked_words for _ in words])
        return self._best(trial)

    def _judged_edits(self, findings: list[Finding], wanted: Sequence[Edit], right: Collection[int]) -> Verdict:
        """In dense noise a wrong fix of a wrong word is only a miss, since the word was no better before."""
        judged = [
            (each.replacement_confidence or 0, at in right)
            for at, each in enumerate(findings)
            if at in right or not (self._policy.for_dense_noise and _is_on_an_error(each, wanted))
        ]
        return Verdict(len(wanted), judged)

    def for_edits(self) -> float:
        """Each suggestion counts once. It is right if it gives the same text as an edit of the reference."""
        suggested = list(map(_with_suggestions, self._in_texts))
        pairs = [
            (as_edited(sentence.source, findings), Edited(sentence.source, edits))
            for sentence, findings in zip(self._gold.sentences, suggested, strict=True)
            for edits in sentence.edits
        ]
        tokenizer = Tokenizer(self._gold.lang, counts_spacing=self._gold.is_spaced)
        judged = zip(pairs, agreements(pairs, tokenizer), strict=True)
        trial = Trial()
        for sentence, findings in zip(self._gold.sentences, suggested, strict=True):
            trial.add_text(
                self._judged_edits(findings, wanted.edits, agreed.proposed)
                for (_, wanted), agreed in islice(judged, len(sentence.references))
            )
        for findings in self._in_targets:
            trial.add_target([each.replacement_confidence or 0 for each in _with_suggestions(findings)])
        return self._best(trial, 1.0 if self._policy.for_dense_noise else 0.5)


def _judged_marks(marked: list[tuple[int, float]], labels: list[int]) -> Verdict:
    return Verdict(len(labels) - labels.count(0), [(confidence, labels[token] > 0) for token, confidence in marked])


def _is_on_an_error(finding: Finding, errors: Sequence[Edit]) -> bool:
    return any(error.start < finding.end and finding.start < error.end for error in errors)


def _with_suggestions(findings: Iterable[Finding]) -> list[Finding]:
    return [each for each in findings if each.replacement_confidence]


def fit_thresholds(model: Model, validation: Rows, sample: Rows) -> None:
    """Give the model's card its thresholds. `sample` is the part of the validation rows on which it is scored."""
    policy = model.threshold_policy
    if policy is None:
        return
    most_rows = model.most_validation_rows
    basis = basis_of(validation, most_rows) if policy.for_real_text else Basis(sample, None)
    fitter = _Fitter(model, policy, basis)
    fitted: dict[str, Any]
    if model.VALIDATION.metric == "labels":
        proposer = model.proposer()
        for_edits = fitter.for_edits() if proposer.suggests else None
        fitted = {"threshold": fitter.for_marks(), "thresholds": {}, "correction_threshold": for_edits}
        if rest := basis_for_the_rest(validation, most_rows, basis, proposer.types):
            fitted["thresholds"] = {name: fitted["threshold"] for name in proposer.types if name in (basis.types or ())}
            fitted["threshold"] = _Fitter(model, policy, rest).for_marks()
    else:
        fitted = {"threshold": fitter.for_edits()}
    model.card = model.card.model_copy(update=fitted)

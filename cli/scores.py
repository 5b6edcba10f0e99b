"""Print scores, as a table or as JSON."""

from collections.abc import Mapping

import orjson

from gecforge.schemas.scores import (
    Answers,
    Comparison,
    Conventions,
    CorrectionScores,
    ErrorRate,
    ErrorRateScores,
    Evaluation,
    LabelScores,
    Score,
    Scores,
    SpellingScores,
)

# JSON has these only where they apply.
_OPTIONAL = (
    "answers",
    "comparison",
    "conventions",
    "correction",
    "correction_comparison",
    "correction_threshold",
    "correction_thresholds",
    "thresholds",
)


def _print_json(scores: Scores | Evaluation) -> None:
    """The keys of the total stand at the top, beside the rest."""
    fields = {key: value for key, value in scores._asdict().items() if value is not None or key not in _OPTIONAL}
    fields.pop("total", None)
    print(orjson.dumps(scores.total._asdict() | fields, default=lambda record: record._asdict()).decode())


def _print_table(scores: Mapping[str, Score], interval_of: str = "F0.5") -> None:
    """The first row always, and the others where they count something."""
    rows = {name: score for at, (name, score) in enumerate(scores.items()) if score.gold or score.proposed or not at}
    width = max(18, *map(len, rows))
    print(f"{'':{width}}      P      R     F1   F0.5 {'95% of ' + interval_of:>14}  correct proposed     gold")
    for name, score in rows.items():
        rates = " ".join(f"{rate:6.2f}" for rate in (score.precision, score.recall, score.f1, score.f05))
        interval = "{:.1f} to {:.1f}".format(*score.interval)
        counts = " ".join(f"{count:8,}" for count in (score.correct, score.proposed, score.gold))
        print(f"{name if name.isprintable() else ascii(name):{width}} {rates} {interval:>14} {counts}")


def _prefixed(**groups: Mapping[str, Score]) -> dict[str, Score]:
    return {f"{group} {name}": score for group, scores in groups.items() for name, score in scores.items()}


def _print_corrections(scores: CorrectionScores) -> None:
    if scores.signature.startswith("cherrant"):
        print(f"ChERRANT, by character, on {scores.sentences:,} sentences")
    else:
        print(f"MaxMatch on {scores.sentences:,} sentences; segmentation: {scores.segmentation}")
    _print_table({"all": scores.total} | scores.types)
    if scores.signature.startswith("maxmatch") and scores.segmentation == "characters":
        print("This is not ChERRANT's score, which papers report by character: that is --metric cherrant.")


def _print_spelling(scores: SpellingScores) -> None:
    print(f"Spelling on {scores.sentences:,} sentences. pycorrector counts a wrong fix only as a miss.")
    _print_table(_prefixed(sentence=scores.sentence, pycorrector=scores.pycorrector, character=scores.character), "F1")
    print(f"Accuracy: {scores.accuracy:.1f}% of the sentences")
    if scores.total.gold < scores.sentences:
        print(f"False alarms: {scores.false_alarms:.1f}% of the right sentences were changed")
    else:
        print("False alarms: not measured, since the gold has no right sentence")


def _print_error_rates(scores: ErrorRateScores) -> None:
    print(f"{scores.unit.capitalize()} error rate on {scores.sentences:,} sentences, in percent")
    print(f"{'':18}   rate {'95%':>14} replaced     lost    added {scores.unit + 's':>10}")
    for name, row in {"output": scores.total, "sources": scores.before, "output, with case": scores.with_case}.items():
        interval = "{:.1f} to {:.1f}".format(*row.interval)
        counts = " ".join(f"{count:8,}" for count in (row.substitutions, row.deletions, row.insertions))
        print(f"{name:18} {row.rate:6.2f} {interval:>14} {counts} {row.words:10,}")


def _print_labels(scores: LabelScores | Evaluation) -> None:
    _print_table(_prefixed(token=scores.token, span=scores.span, correction=scores.correction or {}))


def _print_evaluation(scores: Evaluation) -> None:
    rows = f"{scores.split} rows" if scores.split else "sentences"
    others = dict(scores.thresholds or {})
    if scores.correction_threshold is not None:
        others["corrections"] = scores.correction_threshold
    others |= {f"{name} corrections": threshold for name, threshold in (scores.correction_thresholds or {}).items()}
    listed = "".join(f", {threshold:.3f} for {name}" for name, threshold in others.items())
    own = "" if scores.threshold is None else f", threshold {scores.threshold:.3f}"
    print(f"{scores.rows:,} {rows}{own}{listed}")
    _print_labels(scores)
    print(f"False alarms: {scores.false_alarms:.1f}% of the clean sentences")


def _print_answers(answers: Answers | None, whose: str) -> None:
    if answers:
        print(
            f"{whose} that were not a bare sentence:", ", ".join(f"{way} {count:,}" for way, count in answers.items())
        )


def _print_comparison(comparison: Comparison) -> None:
    if isinstance(comparison.other, ErrorRate):
        other = comparison.other.rate
        better = "first" if comparison.difference < 0 else "second"
    else:
        other = comparison.other.f1 if comparison.measure == "F1" else comparison.other.f05
        better = "first" if comparison.difference > 0 else "second"
    low, high = comparison.interval
    print(f"The second output has {comparison.measure} {other:.2f}.")
    print(f"First minus second: {comparison.difference:+.2f} (95%: {low:+.2f} to {high:+.2f})")
    print(f"Paired bootstrap: p = {comparison.p_value:.3f}")
    print(f"They differ: the {better} is better." if comparison.differ else "They do not differ significantly.")


def _print_conventions(conventions: Conventions, scores: CorrectionScores | SpellingScores | LabelScores) -> None:
    measure = "F1" if isinstance(scores, SpellingScores) else "F0.5"
    now, otherwise = (total.f1 if measure == "F1" else total.f05 for total in (scores.total, conventions.total))
    kinds = " and ".join(conventions.kinds)
    print(f"The output differs from the gold in its {kinds}, in {conventions.sentences:,} sentences.")
    print(f"That alone explains {otherwise - now:.2f} points: with the gold's, {measure} would be {otherwise:.2f}.")


def print_scores(scores: Scores | Evaluation, json: bool) -> None:
    """What `score` and `evaluate` print."""
    if json:
        _print_json(scores)
        return
    if isinstance(scores, CorrectionScores):
        _print_corrections(scores)
    elif isinstance(scores, SpellingScores):
        _print_spelling(scores)
    elif isinstance(scores, ErrorRateScores):
        _print_error_rates(scores)
    elif isinstance(scores, Evaluation):
        _print_evaluation(scores)
    else:
        print(f"Labels of {scores.sentences:,} sentences")
        _print_labels(scores)
    if not isinstance(scores, Evaluation | ErrorRateScores) and scores.conventions:
        _print_conventions(scores.conventions, scores)
    if not isinstance(scores, Evaluation):
        _print_answers(scores.answers, "Answers")
    if not isinstance(scores, Evaluation) and scores.comparison:
        _print_comparison(scores.comparison)
        _print_answers(scores.comparison.other_answers, "The second output's answers")
    if isinstance(scores, LabelScores) and scores.correction_comparison:
        print("By their corrections:")
        _print_comparison(scores.correction_comparison)
    print(f"Signature: {scores.signature}")

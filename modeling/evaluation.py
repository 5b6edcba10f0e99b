"""`gecforge.evaluate`: score any model by the findings that the path gives it."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, Unpack

from gecforge.checking.corrector import Corrector
from gecforge.checking.detector import Detector
from gecforge.checking.findings import Finding, corrected
from gecforge.checking.proofreader import Proofreader
from gecforge.checking.terms import Ignored
from gecforge.modeling.phases import counted
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.metrics.corrections import Edited, with_corrections
from gecforge.pipelines.metrics.counting import Counted
from gecforge.pipelines.metrics.gold import DATASET_COLUMNS, PLAIN, Gold, gold_of_tables, read_gold
from gecforge.pipelines.metrics.gold_labels import GoldLabels, Mark
from gecforge.pipelines.metrics.outputs import Output
from gecforge.pipelines.metrics.score import METRICS, checked_choice, score_output
from gecforge.pipelines.readers.options import ReadKeywords, ReadOptions
from gecforge.schemas.corrector import CorrectorCard
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.rows import Edit
from gecforge.schemas.scores import Evaluation, LabelScores
from gecforge.storage.model_card import holds_model
from gecforge.storage.paths import PathLike

_SENTENCES_A_NOTE = 4096  # of progress


def gold_of_rows(rows: Rows) -> Gold:
    """Give what `evaluate` would read of these rows."""
    return gold_of_tables(rows.windows(DATASET_COLUMNS), rows.manifests, rows.split, "the dataset")


def gold_for(lang: str, gold: Gold) -> Gold:
    """Keep the sentences that can be scored. Raises unless they are in a model's language."""
    if gold.lang != lang:
        holder = "dataset" if gold.kind == "dataset" else "text"
        found = "another language" if gold.lang == PLAIN else gold.lang
        raise GecforgeError(f"{gold.name}: the {holder} is in {found}, but this model is for {lang}")
    return gold.with_only(gold.sentences)


def findings_in(sentences: Sequence[str], proofreader: Proofreader, gold: Gold) -> list[list[Finding]]:
    """Check some of the gold's sentences. A dataset's are not split again."""
    are_sentences = gold.kind == "dataset"
    proofreader = Proofreader(proofreader.proposer, proofreader.terms, proofreader.choices, are_sentences=are_sentences)
    found = (checked.findings for checked in proofreader.check_texts(sentences))
    chunks = iter(lambda: list(islice(found, _SENTENCES_A_NOTE)), [])
    return [findings for chunk in counted(chunks, len(sentences), "sentences", len) for findings in chunk]


def as_edited(text: str, findings: Iterable[Finding]) -> Edited:
    """Give the text with the edits that these findings suggest."""
    return Edited(text, [Edit(each.start, each.end, each.replacement or "", each.type, each.rule) for each in findings])


def _mark_scores(answers: GoldLabels, found: Sequence[Sequence[Finding]]) -> Counted[LabelScores]:
    labels = [
        answers.labels_of(row, [Mark.in_text(source, each.start, each.end, each.type) for each in findings])
        for row, (source, findings) in enumerate(zip(answers.gold.sources, found, strict=True))
    ]
    return answers.scores(labels)


def label_scores(answers: GoldLabels, found: Sequence[Sequence[Finding]], suggests: bool) -> LabelScores:
    """Score the findings of each source as marks. If the model `suggests`, score the safe ones as edits too."""
    marks = _mark_scores(answers, found)
    if not suggests:
        return marks.scores
    safe = ([each for each in findings if each.is_safe] for findings in found)
    return with_corrections(marks, list(map(as_edited, answers.gold.sources, safe)), answers).scores


def by_marks(proofreader: Proofreader, gold: Gold) -> Evaluation:
    """Give the scores that `score --metric labels` gives the findings, and the false alarms on right sentences."""
    proposer = proofreader.proposer
    answers = GoldLabels(gold, proposer.types)
    scores = label_scores(answers, findings_in(gold.sources, proofreader, gold), proposer.suggests)
    right = answers.right_sentences
    marks, edits = proposer.thresholds or (None, None)
    return Evaluation(
        split=gold.split,
        rows=scores.sentences,
        threshold=marks.usual if marks else None,
        false_alarms=100 * sum(map(bool, findings_in(right, proofreader, gold))) / max(len(right), 1),
        token=scores.token,
        span=scores.span,
        signature=scores.signature,
        thresholds=dict(marks.own) if marks and marks.own else None,
        correction=scores.correction,
        correction_threshold=edits.usual if edits and scores.correction else None,
        correction_thresholds=dict(edits.own) if edits and edits.own and scores.correction else None,
    )


def by_output(proofreader: Proofreader, gold: Gold, metric: str) -> Any:
    """Give the scores that `gecforge.score` gives what `correct` would write."""
    if not proofreader.proposer.suggests:
        raise GecforgeError(f"this detector makes no corrections for {metric} to score; its metric is labels")
    # As objects, so that no sentence is taken for a line of labels or of JSON.
    targets = [{"target": target} for target in map(corrected, gold.sources, proofreader(gold.sources))]
    return score_output(Output("the model's output", targets, unit="sentence"), gold, metric).scores


def f05_on(proofreader: Proofreader, gold: Gold, metric: str) -> float:
    """Give the F0.5 that `evaluate` prints first, without the work for its other figures."""
    if metric != "labels":
        return by_output(proofreader, gold, metric).total.f05
    return _mark_scores(GoldLabels(gold), findings_in(gold.sources, proofreader, gold)).scores.token["any"].f05


def evaluate(
    model: PathLike | Detector | Corrector,
    data: PathLike | Iterable[PathLike],
    *,
    metric: str | None = None,
    split: str | None = None,
    lang: str | None = None,
    threshold: float | None = None,
    ignore: Ignored = None,
    unsafe: bool = False,
    **read_keywords: Unpack[ReadKeywords],
) -> Any:
    """Run a model on any gold that `score` takes. The keywords are the command's options.

    By labels, the result is an Evaluation of the model's marks. That is the default for a Detector and for a
    Vietnamese model's folder. By any other metric, and always for a Corrector, it is what `score` gives the corrected
    text: by default by MaxMatch, or a speller's by `spelling`.
    """
    metric = checked_choice("metric", metric, METRICS)
    reading = ReadOptions(**read_keywords)
    if isinstance(model, Corrector) and threshold is not None:
        raise GecforgeError("a loaded corrector has its threshold already; give it to Corrector.load")
    if not isinstance(model, Detector | Corrector):
        is_corrector = holds_model(CorrectorCard, model) and metric != "labels"
        model = (Corrector if is_corrector else Detector).load(model, ignore=ignore, encoding=reading.encoding)
    elif ignore is not None:
        raise GecforgeError("a loaded model has its terms to ignore already; give them to its `load`")
    proofreader = model.proofreader.with_threshold(threshold)
    if unsafe:
        choices = proofreader.choices._replace(applies_all=True)
        proofreader = Proofreader(proofreader.proposer, proofreader.terms, choices)
    gold = gold_for(proofreader.proposer.lang, read_gold(data, reading, split, lang))
    if isinstance(model, Detector) and metric in (None, "labels"):
        return by_marks(proofreader, gold)
    return by_output(proofreader, gold, metric or ("spelling" if proofreader.proposer.only_replaces else "maxmatch"))

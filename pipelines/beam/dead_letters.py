"""What becomes of an element that a public transform cannot take.

Beam's `with_exception_handling` wraps a DoFn's `process`, so it would blame one element for a whole batch and miss
what fails in `finish_bundle`. This has its arguments and its outputs, for DoFns that work in batches.
"""

import copy
import logging
import traceback
from collections import Counter, OrderedDict, namedtuple
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import apache_beam as beam
from apache_beam.options.pipeline_options import StandardOptions
from apache_beam.pvalue import TaggedOutput
from apache_beam.transforms.error_handling import ErrorHandler
from apache_beam.utils.windowed_value import WindowedValue

from gecforge.pipelines.generators.functions import GeneratorError
from gecforge.pipelines.generators.outcomes import ANSWERS, check_generators
from gecforge.pipelines.languages.protocol import FOREIGN_TEXT
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError

ELEMENTS = "elements"  # the key under which a tally counts the elements that came in
_BAD_ELEMENTS = "bad-elements"
_BAD = "bad"
_SUMMARIES = "summaries"

_logger = logging.getLogger("gecforge")
Catchable = type[Exception] | tuple[type[Exception], ...]


class BadElement(GecforgeError):
    """Says why a transform cannot take an element. It is counted under its `reason`."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return BadElement, (self.reason, str(self))


class Failure(NamedTuple):
    """An element, with its timestamp and windows, and what it raised."""

    whole: WindowedValue
    error: Exception

    @property
    def reason(self) -> str:
        if isinstance(self.error, BadElement):
            return self.error.reason
        return "generator-failed" if isinstance(self.error, GeneratorError) else "error"


class _Summary(NamedTuple):
    """Of some batches: their counts, and the message of one bad element if they had any."""

    counts: Counter[tuple[str, ...]]
    example: str


class _PickledStr(str):
    """Beam's coder fails on a `str` that has half of a surrogate pair, but it pickles a subclass, as of `dict`."""


def _encodable(element: Any) -> Any:
    """An equal element that can go through a shuffle, even if its text is not Unicode."""
    try:
        beam.coders.FastPrimitivesCoder().encode(element)
    except UnicodeError:
        if isinstance(element, dict):
            return OrderedDict(element)
        return _PickledStr(element) if isinstance(element, str) else ascii(element)
    return element


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


@dataclass(frozen=True)
class DeadLetters:
    """The part of a transform's handling that goes to the workers."""

    are_wanted: bool = False  # as an output; if not, they are logged
    is_summarised: bool = False  # for the check at the end of a batch job
    exc_class: Catchable = Exception
    on_failure_callback: Callable[[Exception, Any], None] | None = None

    def _letter(self, failure: Failure) -> TaggedOutput:
        whole, error = failure
        if not isinstance(error, self.exc_class) and not isinstance(error.__cause__, self.exc_class):
            raise error
        if self.on_failure_callback:
            try:
                self.on_failure_callback(error, whole.value)
            except Exception:
                _logger.warning("on_failure_callback failed", exc_info=True)
        details = type(error), repr(error), list(map(_printable, traceback.format_exception(error)))
        return TaggedOutput(_BAD, whole.with_value((_encodable(whole.value), details)))

    def outputs(self, failures: list[Failure], tally: Tally, any_input: WindowedValue) -> Iterator[TaggedOutput]:
        """Count the failures of a batch, and give what it adds to the transform's other outputs."""
        tally.add(_BAD_ELEMENTS, count=len(failures))
        for failure in failures:
            tally.add(_BAD, failure.reason)
            if isinstance(failure.error, GeneratorError):
                tally.add(ANSWERS, failure.error.name, "failed")
        example = _printable(str(failures[0].error)) if failures else ""
        if self.are_wanted:
            yield from map(self._letter, failures)
        elif failures:
            _logger.warning("Bad elements left out: %d. The first: %s", len(failures), example)
        if self.is_summarised:
            yield TaggedOutput(_SUMMARIES, any_input.with_value(_Summary(tally.counts, example)))


def _total(summaries: Iterable[_Summary]) -> _Summary:
    total = _Summary(Counter(), "")
    for counts, example in summaries:
        total = _Summary(total.counts + counts, max(total.example, example))
    return total


def _check_job(summary: _Summary, transform: str) -> None:
    """Fail a batch job whose output is of no use, since the fault then lies with the program and not with the data."""
    counts, example = summary
    if counts[_BAD_ELEMENTS,] and counts[_BAD_ELEMENTS,] == counts[ELEMENTS,]:
        raise GecforgeError(f"{transform}: every element was bad ({counts[ELEMENTS,]:,} in all): {example}")
    if counts["dropped", FOREIGN_TEXT] and not counts["kept",]:
        raise GecforgeError(f"{transform}: no sentence was kept, and the text is in another language; check lang=")
    try:
        check_generators(counts)
    except GecforgeError as error:
        raise GecforgeError(f"{transform}: {error}. For example: {example}") from None


def _check_share(share: float, threshold: float, window: Any = beam.DoFn.WindowParam) -> None:
    if share > threshold:
        raise ValueError(
            f"The share of failing elements in the window {window!r} exceeded threshold: {share} > {threshold}"
        )


def has_one_output(elements: beam.PCollection) -> bool:
    """Dask's runner pours every output of a step into the main one, and runs only one branch of a pipeline."""
    return type(elements.pipeline.runner).__name__ == "DaskRunner"


def is_stream(elements: beam.PCollection) -> bool:
    """Whether a bundle that fails would be tried again for ever."""
    return not elements.is_bounded or bool(elements.pipeline.options.view_as(StandardOptions).streaming)


def _tagged(outputs: dict[str, beam.PCollection]) -> tuple[beam.PCollection, ...]:
    """Like the result of Beam's `with_outputs`, it can be unpacked, or asked for a tag as an attribute or a key."""

    class Outputs(namedtuple("Outputs", outputs, rename=True)):  # type: ignore[misc]
        def __getitem__(self, key: Any) -> Any:
            return super().__getitem__(list(outputs).index(key) if isinstance(key, str) else key)

    return Outputs(*outputs.values())


class WithDeadLetters(beam.PTransform):
    """A transform whose bad elements are counted and logged, or else go to an output of their own."""

    _dead_letters = DeadLetters()
    _tags = ("good", "bad")
    _threshold = 1.0
    _threshold_windowing: Any = None
    _error_handler: ErrorHandler | None = None

    def with_exception_handling(
        self,
        main_tag: str = "good",
        dead_letter_tag: str = "bad",
        *,
        exc_class: Catchable = Exception,
        threshold: float = 1,
        threshold_windowing: Any = None,
        error_handler: ErrorHandler | None = None,
        on_failure_callback: Callable[[Exception, Any], None] | None = None,
    ) -> Self:
        """Set bad elements aside as a ParDo does: `good, bad = elements | transform.with_exception_handling()`.

        `bad` has `(element, (the error's class, its repr, the lines of its traceback))`. With an `error_handler`,
        that gets them, and only `good` is returned. The pipeline fails if more than the share `threshold` of a
        window's elements are bad, or on an error that is no `exc_class`.
        """
        transform = copy.copy(self)
        transform._dead_letters = DeadLetters(True, exc_class=exc_class, on_failure_callback=on_failure_callback)
        transform._tags = main_tag, dead_letter_tag
        transform._threshold = threshold
        transform._threshold_windowing = threshold_windowing
        transform._error_handler = error_handler
        return transform

    def with_error_handler(self, error_handler: ErrorHandler | None, **options: Any) -> Self:
        """`with_exception_handling(error_handler=...)`, unless the handler is None."""
        return self.with_exception_handling(error_handler=error_handler, **options) if error_handler else self

    def run(self, elements: beam.PCollection, label: str, function: Any, output_type: Any) -> tuple[Any, Any]:
        """Apply a BatchedDoFn. Returns its outputs, and the dead letters if they are wanted."""
        are_wanted = self._dead_letters.are_wanted
        if are_wanted and has_one_output(elements):
            raise GecforgeError("with_exception_handling needs a second output, which Beam's DaskRunner cannot give")
        is_summarised = not (are_wanted or has_one_output(elements) or is_stream(elements))
        function = copy.copy(function)
        function.dead_letters = replace(self._dead_letters, is_summarised=is_summarised)
        step = beam.ParDo(function).with_output_types(output_type)
        if not are_wanted and not is_summarised:
            return elements | label >> step, None
        good, other = elements | label >> step.with_outputs(_BAD if are_wanted else _SUMMARIES, main="good")
        if is_summarised:
            summaries = other | "One window" >> beam.WindowInto(beam.window.GlobalWindows())
            total = summaries | "Add up" >> beam.CombineGlobally(_total)
            total | "Check" >> beam.Map(_check_job, type(self).__name__)
            return good, None
        if self._threshold < 1:
            self._limit(elements, other)
        return good, other

    def _limit(self, elements: beam.PCollection, bad: beam.PCollection) -> None:
        """Fail the pipeline if a window has too many bad elements."""
        ones = elements | "Count all" >> beam.Map(lambda _: (0, 1)), bad | "Count bad" >> beam.Map(lambda _: (1, 0))
        counts = ones | beam.Flatten()
        if self._threshold_windowing:
            counts |= beam.WindowInto(self._threshold_windowing)
        totals = counts | beam.CombineGlobally(beam.combiners.TupleCombineFn(sum, sum)).without_defaults()
        shares = totals | "Share" >> beam.MapTuple(lambda failed, total: failed / max(total, 1))
        shares | "Check" >> beam.Map(_check_share, self._threshold)

    def outputs(self, good: beam.PCollection, bad: beam.PCollection | None, **others: beam.PCollection) -> Any:
        """What `expand` returns. Any `others` stand between the main output and the dead letters."""
        main_tag, dead_letter_tag = self._tags
        outputs = {main_tag: good, **others}
        if bad is not None and self._error_handler:
            self._error_handler.add_error_pcollection(bad)
        elif bad is not None:
            outputs[dead_letter_tag] = bad
        return _tagged(outputs) if len(outputs) > 1 else good

"""What the path asks of a model: to propose errors in sentences, each with the ways to mend it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from gecforge.checking.findings import NO_RULE, Round
from gecforge.checking.thresholds import Thresholds
from gecforge.pipelines.text.batch import Text


class Fix(NamedTuple):
    """Put `replacement` in place of the characters from `start` to `end`."""

    start: int
    end: int
    replacement: str
    probability: float = 1.0  # that this mends the error, if there is one


class Proposal(NamedTuple):
    """An error that a model sees. Its range, and those of its fixes, count in the `chars` of all the sentences."""

    sentence: int
    start: int
    end: int
    type: str
    confidence: float | None  # An encoder-decoder has none.
    fixes: Sequence[Fix] = ()  # the likeliest first. Each covers the error's range
    rule: str = NO_RULE
    parts: Sequence["Proposal"] = ()  # smaller errors, which are tried if the whole is refused
    rounds: Sequence[Round] = ()
    is_safe: bool | None = None  # A plain rule or a limit may settle this. Otherwise the model's thresholds do.
    rule_precision: float | None = None  # of a plain rule that suggests the very same edit


class Question(NamedTuple):
    """Which of `versions` fits between `before` and `after`? The first is as typed, and the next the likeliest fix."""

    before: str
    versions: tuple[str, ...]
    after: str


class Answer(NamedTuple):
    """What a masked language model makes of one version, where that differs from the others."""

    pieces: int  # of its vocabulary
    log_probability: float | None  # the mean of those pieces', if they were scored


SecondOpinion = Callable[[Sequence[Question]], list[list[Answer]]]


class Proposer(Protocol):
    """A model, or an ensemble, at a threshold. It knows nothing of files, markup or limits."""

    @property
    def lang(self) -> str: ...

    @property
    def suggests(self) -> bool:
        """Whether its proposals have fixes."""

    @property
    def only_replaces(self) -> bool:
        """Whether it only ever puts one character for another."""

    @property
    def reads_noise(self) -> bool:
        """Whether it was trained on dense noise, and so is believed about text that is hardly spelled at all."""

    @property
    def types(self) -> Sequence[str]:
        """The types of error that it knows."""

    @property
    def thresholds(self) -> Thresholds | None:
        """An encoder-decoder has none."""

    @property
    def second_opinion(self) -> SecondOpinion | None:
        """What judges its proposals again, before they are held to the thresholds."""

    def with_threshold(self, threshold: float) -> "Proposer":
        """Give the same model, with this threshold in place of all its own."""

    def prepare(self, sentences: Text) -> Any:
        """Do the work that needs no network. This runs on another thread, one batch ahead."""

    def propose(self, prepared: Any) -> list[Proposal]:
        """Give the errors that may reach their thresholds, in order."""

"""Rows as conversations, in the forms that TRL and OpenAI-style tuning take. A record has no other key."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import pyarrow as pa

from gecforge.pipelines.dataset.arrow_text import as_json, concatenated, on_one_line, truths
from gecforge.pipelines.dataset.explained_answers import explained_answers
from gecforge.pipelines.dataset.rejected_answers import RejectedAnswers
from gecforge.pipelines.dataset.split_rows import SplitRows
from gecforge.pipelines.generators.explanations import Explainer
from gecforge.pipelines.generators.injector import BATCH
from gecforge.pipelines.languages.files import read_data
from gecforge.pipelines.languages.protocol import language, scripts_of
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.dataset import Dataset

TEXT_MARK = "{text}"  # where an instruction takes in the sentence
_SCRIPT_SAMPLE = 500  # rows


@cache
def _settings(lang: str) -> dict[str, Any]:
    return read_data(language(lang).FOLDER / "data" / "chat.toml")


def _written_language(dataset: Dataset) -> str:
    """Return the code of the text's language, or the tag of its second script if the text is mostly in that."""
    manifest = dataset.manifest
    scripts = scripts_of(manifest.lang)
    if not scripts or not manifest.keep_script:
        return manifest.lang
    # Every split is judged by the first, so that all get one instruction.
    for rows in SplitRows.of(dataset, None).batches(["target"], _SCRIPT_SAMPLE):
        return scripts.SECOND_TAG if scripts.is_mostly_second(rows["target"].to_pylist()) else manifest.lang
    return manifest.lang


def _default_instruction(dataset: Dataset, explained_in: str | None) -> str:
    lang = dataset.manifest.lang
    settings = _settings(lang)
    ending = settings["endings"].get(explained_in or "none") or settings["endings"][lang]
    instruction = settings["instruction"] + ending
    return instruction if _written_language(dataset) == lang else language(lang).writings(instruction)[1]


def _message(role: str, contents: pa.Array) -> pa.Array:
    return concatenated(f'{{"role":"{role}","content":', as_json(contents), "}")


class _Prompt:
    """Writes the messages that come before an answer."""

    def __init__(self, instruction: str) -> None:
        if instruction.count(TEXT_MARK) > 1:
            raise GecforgeError(f"--instruction may hold {TEXT_MARK} only once")
        try:
            constant = Text.of([instruction]).to_arrow()
        except UnicodeError:
            raise GecforgeError("--instruction holds bytes that are not UTF-8 text") from None
        before, mark, after = instruction.partition(TEXT_MARK)
        self._frame = (before, after) if mark else ("", "")
        has_system_message = instruction.strip() and not mark
        self._opening = _message("system", constant)[0].as_py() + "," if has_system_message else ""

    def __call__(self, rows: pa.Table) -> pa.Array:
        before, after = self._frame
        return concatenated(self._opening, _message("user", concatenated(before, on_one_line(rows["text"]), after)))


def _chat_batches(split: SplitRows, prompt: _Prompt, explainer: Explainer | None) -> Iterator[pa.Array]:
    for rows in split.batches(["text", "target", "edits"] if explainer else ["text", "target"]):
        answers = explained_answers(rows, explainer) if explainer else on_one_line(rows["target"])
        yield concatenated('{"messages":[', prompt(rows), ",", _message("assistant", answers), "]}\n")


def chat_records(
    split: SplitRows, *, instruction: str | None = None, explanations: str | bool | None = None
) -> Iterator[pa.Array]:
    """Write `messages` for every row. The answer to a clean row is its text, so a model learns to leave that alone."""
    dataset = split.dataset
    explainer = None
    if explanations is not None:
        is_in_own_language = explanations is True or str(explanations).lower() == dataset.manifest.lang
        wanted = _written_language(dataset) if is_in_own_language else str(explanations)
        explainer = Explainer(dataset.manifest.lang, dataset.manifest.recipe, language=wanted)
    if instruction is None:
        instruction = _default_instruction(dataset, explainer.language if explainer else None)
    return _chat_batches(split, _Prompt(instruction), explainer)


def _preference_batches(split: SplitRows, prompt: _Prompt) -> Iterator[pa.Array]:
    rejected_answers = RejectedAnswers(split, _settings(split.dataset.manifest.lang)["needless_changes"])
    for rows in split.batches(["id", "text", "target", "edits"], BATCH):
        rejected, has_pair = rejected_answers(rows)
        chosen = on_one_line(rows["target"])
        answers = '],"chosen":[', _message("assistant", chosen), '],"rejected":[', _message("assistant", rejected)
        yield concatenated('{"prompt":[', prompt(rows), *answers, "]}\n").filter(truths(has_pair))


def preference_records(split: SplitRows, *, instruction: str | None = None) -> Iterator[pa.Array]:
    """Write `prompt`, `chosen` and `rejected` for every row that has a worse answer than its target."""
    if instruction is None:
        instruction = _default_instruction(split.dataset, None)
    return _preference_batches(split, _Prompt(instruction))

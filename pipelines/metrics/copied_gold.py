"""Refuse a perfect score that may come from the gold's own answers, which records copied from a test set carry."""

from contextlib import suppress
from typing import Any

from gecforge.pipelines.metrics.chat_outputs import REPLY_KEYS
from gecforge.pipelines.metrics.conversations import is_conversation, last_answer
from gecforge.pipelines.metrics.gold import Gold
from gecforge.pipelines.metrics.outputs import PREDICTION_KEYS, SHARED_KEYS, Output, json_value
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.rows import CONTEXT
from gecforge.schemas.scores import ErrorRateScores

# Where a test set may have its answer, in the order in which they are read.
_GOLD_KEYS = (*SHARED_KEYS, "messages", "target", "labels", "edits")
_MODEL_KEYS = {*PREDICTION_KEYS, *REPLY_KEYS, "predictions"} - {"result", "body", "message"}  # These may be unread.
_OTHER_KEYS = {
    "id",
    "custom_id",
    "text",
    "source",
    "input",
    "instruction",
    "prompt",
    "tokens",
    "rounds",
    *CONTEXT.names,
}
_PERFECT = 99  # F0.5. Against other people's M2, the right answers score a little under 100.


def _answer_in(value: Any) -> str:
    """Return the first line of a text, or of the answer in a conversation."""
    with suppress(ValueError):
        value = last_answer(value) if is_conversation(value) else value
    return value.strip().partition("\n")[0] if isinstance(value, str) else ""


def _rival_keys(record: dict[str, Any], gold: Gold) -> list[str]:
    """Return the key that was scored and any others that may hold the model's answer, unless its name is clear."""
    scored = next((key for key in _GOLD_KEYS if key in record), None)
    if scored is None or record.keys() & _MODEL_KEYS or record.get("object") == "response":
        return []
    known = {*_GOLD_KEYS, *_OTHER_KEYS, *gold.keys}
    unknown = [key for key, value in record.items() if key not in known and isinstance(value, str | list | dict)]
    answer = record[scored] if isinstance(record[scored], str) else _answer_in(record[scored])
    differing = [key for key in _GOLD_KEYS if answer and _answer_in(record.get(key)) not in answer]
    return [scored, *differing, *unknown]


def check_not_copied(output: Output, gold: Gold, scores: Any) -> None:
    """Refuse a perfect score if any record has a second key that may hold what the model wrote."""
    is_perfect = scores.total.rate == 0 if isinstance(scores, ErrorRateScores) else scores.total.f05 >= _PERFECT
    for item in output.items if is_perfect else ():
        record = json_value(item) if isinstance(item, str) else item
        keys = _rival_keys(record, gold) if isinstance(record, dict) else []
        if len(keys) > 1:
            scored, *rivals = keys
            raise GecforgeError(
                f"{output.name}: {scored!r} holds the gold's own answers, so the model's may be under "
                f"{' or '.join(map(repr, rivals)):.120}; name the key to score 'prediction'"
            )

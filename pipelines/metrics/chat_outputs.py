"""Read the records in which a chat model's answers come, and set them beside the gold's sentences."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from rapidfuzz.distance import Indel

from gecforge.pipelines.metrics.chat_answers import THINKING, Reading, read_answer
from gecforge.pipelines.metrics.conversations import content_of, is_conversation, last_answer, last_question
from gecforge.pipelines.metrics.gold import Gold
from gecforge.pipelines.metrics.outputs import (
    LABEL,
    PREDICTION_KEYS,
    SHARED_KEYS,
    Output,
    is_blank,
    json_value,
    matched,
)
from gecforge.pipelines.metrics.tokens import narrowed
from gecforge.pipelines.readers.labelled import Labelled
from gecforge.schemas.exceptions import GecforgeError

FAILED, MISSING, CUT_OFF = "failed", "missing", "cut-off"
# Where the answer is, or the object that holds it. Beside any other, `messages` is the test set's.
REPLY_KEYS = ("completion", "response", "result", "body", "choices", "message")
_ANSWER_KEYS = (*PREDICTION_KEYS, *REPLY_KEYS, *SHARED_KEYS, "messages")
_CHAT_KEYS = {"messages", "completion", "response", "choices", "custom_id", "role"}
_NUMBERED_ID = re.compile(r"\D*(\d{1,9})")
_COMPARED_ANSWERS = 200  # that tell how the requests were numbered


class _Reply(NamedTuple):
    """What one record says."""

    text: str | None  # None if the request failed
    is_cut_off: bool = False
    question: str | None = None
    custom_id: str | None = None


def _value_of(item: Any) -> Any:
    """Return the record in a line of JSON, in an API client's object or in a pipeline's list of one."""
    if isinstance(item, str):
        item = json_value(item) or item
    if isinstance(item, list) and len(item) == 1 and isinstance(item[0], dict) and "generated_text" in item[0]:
        return item[0]
    return item.model_dump() if hasattr(item, "model_dump") else item


def _is_chat_like(value: Any) -> bool:
    """Tell a chat model's record, or a text that no other system would write."""
    if isinstance(value, str):
        has_lines = "\n" in value.strip() and not all(map(LABEL.fullmatch, value.split()))
        return has_lines or "```" in value or bool(THINKING.search(value))
    if not isinstance(value, dict):
        return is_conversation(value)
    if value.keys() & _CHAT_KEYS or isinstance(value.get("message"), dict) or _is_response(value):
        return True
    return any(_is_chat_like(value[key]) for key in (*PREDICTION_KEYS, *SHARED_KEYS) if key in value)


def is_chat_output(output: Output) -> bool:
    """Tell whether a chat model wrote any of the items, and so all of them."""
    for item in output.items:
        with suppress(ValueError):  # Whichever reader follows names the broken line.
            if _is_chat_like(_value_of(item)):
                return True
    return False


def _is_response(record: dict[str, Any]) -> bool:
    """Tell an object of OpenAI's Responses API."""
    return record.get("object") == "response" and isinstance(record.get("output"), list)


def _has_failed(record: dict[str, Any]) -> bool:
    has_bad_status = record.get("status_code") not in (None, 200, "200")
    return bool(record.get("error")) or has_bad_status or record.get("type") in ("errored", "canceled", "expired")


def _reply_in(value: Any, *, is_choice: bool = False) -> _Reply:
    """Go down through a record to its answer."""
    if value is None or isinstance(value, str):
        return _Reply(value)
    if is_conversation(value):
        return _Reply(last_answer(value), question=last_question(value))
    if not isinstance(value, dict):
        raise ValueError(f"not an answer: {value!r:.60}")
    if _has_failed(value):
        return _Reply(None)
    is_cut_off = value.get("finish_reason") == "length" or value.get("stop_reason") == "max_tokens"
    if _is_response(value):
        messages = [each for each in value["output"] if isinstance(each, dict) and each.get("type") == "message"]
        return _Reply("".join(map(content_of, messages)), value.get("status") == "incomplete")
    if "role" in value:
        return _Reply(last_answer([value]), is_cut_off)
    # The older completions API has a choice's answer under `text`.
    keys = (*_ANSWER_KEYS, "text") if is_choice or "finish_reason" in value else _ANSWER_KEYS
    key = next((key for key in keys if key in value), None)
    if key is None and value.keys() & {"content", "refusal"}:  # a message without its role
        return _Reply(content_of(value), is_cut_off)
    if key is None:
        raise ValueError(f"no answer under {list(value)!r:.80}; put it under 'completion'")
    is_list_of_choices = key == "choices" and isinstance(value[key], list)
    reply = _reply_in(next(iter(value[key]), None) if is_list_of_choices else value[key], is_choice=key == "choices")
    return reply._replace(is_cut_off=reply.is_cut_off or is_cut_off)


def _reply_of(item: Any) -> _Reply:
    record = _value_of(item)
    reply = _reply_in(record)
    if not isinstance(record, dict):
        return reply
    questions = [last_question(record[key]) for key in ("messages", "prompt") if is_conversation(record.get(key))]
    if isinstance(record.get("text"), str) and "finish_reason" not in record:
        questions.append(record["text"])
    custom_id = None if record.get("custom_id") is None else str(record["custom_id"])
    return reply._replace(question=reply.question or next(iter(questions), None), custom_id=custom_id)


def _replies(output: Output) -> list[_Reply | str]:
    """Parse every item. Empty lines stay, since they may or may not stand for a sentence."""
    replies: list[_Reply | str] = []
    for number, item in enumerate(output.items, 1):
        try:
            replies.append(item if is_blank(item) else _reply_of(item))
        except (ValueError, RecursionError) as error:
            raise GecforgeError(f"{output.name}: {output.unit} {number}: {error}") from None
    return replies


def _by_custom_id(replies: list[_Reply], name: str) -> dict[str, _Reply]:
    """A request that failed may have been sent again."""
    found: dict[str, _Reply] = {}
    for reply in sorted(replies, key=lambda reply: reply.text is not None):
        if reply.custom_id is None:
            raise GecforgeError(f"{name}: only some records have a custom_id")
        if reply.custom_id in found and found[reply.custom_id].text is not None:
            raise GecforgeError(f"{name}: two answers have the custom_id {reply.custom_id!r:.40}")
        found[reply.custom_id] = reply
    return found


def _numberings(replies: dict[str, _Reply], gold: Gold) -> Iterator[tuple[list[Labelled], dict[int, _Reply]]]:
    """Yield each way in which the ids can stand for the gold's sentences: the sentences, and the replies by index."""
    rows = {row_id: at for at, row_id in enumerate(gold.ids)}
    if replies.keys() <= rows.keys():
        yield gold.rows, {rows[custom_id]: reply for custom_id, reply in replies.items()}
        return
    numbers = [_NUMBERED_ID.fullmatch(custom_id) for custom_id in replies]
    by_number = {int(number[1]): reply for number, reply in zip(numbers, replies.values(), strict=True) if number}
    if len(by_number) == len(replies):
        for count, sentences in sorted(gold.layouts().items()):
            for first in (0, 1):
                if first <= min(by_number) and max(by_number) < first + count:
                    yield sentences, {number - first: reply for number, reply in by_number.items()}


def _fit(numbering: tuple[list[Labelled], dict[int, _Reply]]) -> float:
    sentences, replies = numbering
    sample = sorted(replies)[:: len(replies) // _COMPARED_ANSWERS + 1]
    return sum(Indel.normalized_similarity(replies[at].text or "", sentences[at].source) for at in sample)


def _in_gold_order(replies: list[_Reply], gold: Gold, name: str) -> list[_Reply | None]:
    """Order a batch's records. If its first or last is missing, only the texts can show where its numbers start."""
    by_id = _by_custom_id(replies, name)
    numbering = max(_numberings(by_id, gold), key=_fit, default=None)
    if numbering is None:
        example = max(by_id.keys() - set(gold.ids), key=lambda custom_id: (len(custom_id), custom_id))
        raise GecforgeError(
            f"{name}: its custom_ids, such as {example!r:.40}, do not name the {len(gold.rows):,} rows of {gold.name}; "
            "each must be a row's id in a dataset, or end in a row's number"
        )
    sentences, by_index = numbering
    return [by_index.get(at) for at in range(len(sentences))]


def _reading_of(reply: _Reply | str | None, sentence: Labelled, *, is_spaced: bool) -> Reading:
    if reply is None:
        return Reading(sentence.source, frozenset([MISSING]))
    if isinstance(reply, str):
        reply = _Reply(reply)
    if reply.question is not None and narrowed(sentence.source) not in narrowed(reply.question):
        raise ValueError(f"its prompt lacks the gold's sentence in that place, {sentence.source[:40]!r}")
    if reply.text is None:
        return Reading(sentence.source, frozenset([FAILED]))
    reading = read_answer(reply.text, sentence, is_spaced=is_spaced)
    return reading._replace(steps=reading.steps | {CUT_OFF}) if reply.is_cut_off else reading


def unwrapped(output: Output, gold: Gold) -> tuple[Output, Gold, dict[str, int]]:
    """Return the sentences in a chat model's output, the gold with one for each, and how many needed each step."""
    items: list[Any] = _replies(output)
    replies = [item for item in items if isinstance(item, _Reply)]
    if any(reply.custom_id is not None for reply in replies):
        items = _in_gold_order(replies, gold, output.name)
    readings, gold = matched(output._replace(items=items), gold, partial(_reading_of, is_spaced=gold.is_spaced))
    counts = Counter(step for reading in readings for step in sorted(reading.steps))
    if 2 * (counts[FAILED] + counts[MISSING]) > len(readings):
        raise GecforgeError(
            f"{output.name}: of {len(readings):,} requests, {counts[FAILED]:,} failed and {counts[MISSING]:,} are "
            "missing, which leaves too few answers to score"
        )
    sentences = [{"target": reading.sentence} for reading in readings]
    return Output(output.name, sentences, "answer"), gold, dict(counts.most_common())

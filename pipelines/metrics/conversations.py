"""Lists of messages, as chat models take and give them, and the pairs in a file of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from rapidfuzz.distance import Indel, Prefix

from gecforge.pipelines.readers.columns import Fields
from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.formats.detection import detect
from gecforge.pipelines.readers.formats.json_files import parsed_line
from gecforge.pipelines.readers.labelled import Labelled
from gecforge.pipelines.readers.open_file import open_file
from gecforge.pipelines.readers.options import Purpose, ReadOptions
from gecforge.pipelines.readers.records import chunks_of
from gecforge.schemas.exceptions import GecforgeError

_COMPARED_PAIRS = 50
_LABEL_END = re.compile(r"[:：\n]")


def is_conversation(value: Any) -> bool:
    """Tell whether a value is a list of messages."""
    return isinstance(value, list) and bool(value) and all(isinstance(each, dict) and "role" in each for each in value)


def content_of(message: dict[str, Any]) -> str:
    """Return a message's text. Of a list of parts, only those of text count, and not those of reasoning."""
    content = message.get("content") or ""
    if isinstance(content, list):
        parts = (part for part in content if isinstance(part, dict) and "thinking" not in str(part.get("type")))
        return "".join(part["text"] for part in parts if isinstance(part.get("text"), str))
    if not isinstance(content, str):
        raise ValueError(f"a message's content is not text: {content!r:.60}")
    return content


def last_question(messages: list[dict[str, Any]]) -> str | None:
    """Return the text of the last message from the user."""
    return next((content_of(message) for message in reversed(messages) if message["role"] == "user"), None)


def last_answer(messages: list[dict[str, Any]]) -> str:
    """Return the text of the last message, which must be the model's. Earlier ones may be examples."""
    if messages[-1]["role"] not in ("assistant", "model"):
        raise ValueError(f"its last message is not the assistant's, but has the role {messages[-1]['role']!r:.40}")
    return content_of(messages[-1])


def _messages_in(record: Fields) -> list[dict[str, Any]] | None:
    """Return the right conversation in a record of `export --format chat` or `preference`."""
    for keys in (["messages"], ["prompt", "chosen"]):
        if all(is_conversation(record.get(key)) for key in keys):
            return [message for key in keys for message in record[key]]
    return None


def _records(file: Input, reading: ReadOptions) -> Iterator[tuple[str, Fields]]:
    """Yield the place and the fields of each record of JSON Lines or of a JSON array, and none of any other file."""
    with open_file(file, reading, Purpose.CORRECTIONS) as source:
        if (reading.format or detect(source)) not in ("jsonl", "json"):
            return
        first_line = next(filter(str.strip, source.head), "")
    if _messages_in(parsed_line(first_line.encode())):
        reading = replace(reading, format="jsonl")  # A single line would pass for a document of messages.
    for chunk in chunks_of(file, reading, Purpose.CORRECTIONS):
        for number, record in chunk.records():
            yield chunk.place(number), record


def holds_conversations(file: Input, reading: ReadOptions) -> bool:
    """Tell by its first record whether a file holds conversations, unless the user has named columns of pairs."""
    _, first = next(_records(file, reading), ("", {}))
    return not reading.chosen_columns and _messages_in(first) is not None


def _instruction_length(questions: Sequence[str], answers: Sequence[str]) -> int:
    """Count the characters that start every question, and without which the questions are most like the answers."""
    shared = min(Prefix.similarity(questions[0], question) for question in questions)
    sample = list(islice(zip(questions, answers, strict=True), _COMPARED_PAIRS))
    return min(range(shared + 1), key=lambda cut: sum(Indel.distance(asked[cut:], right) for asked, right in sample))


def _without_instruction(questions: list[str], answers: list[str], *, has_system_message: bool) -> list[str]:
    """Remove an instruction that stands before or after the sentence in every question."""
    for _ in ("start", "end"):
        length = _instruction_length(questions, answers)
        # After a system message, the sentences of a small set are likelier to share an error, unless a label shows.
        if has_system_message and not _LABEL_END.search(questions[0][:length]):
            length = 0
        questions = [question[length:][::-1] for question in questions]
        answers = [answer[::-1] for answer in answers]
    return questions


def conversation_pairs(file: Input, reading: ReadOptions) -> Iterator[Labelled]:
    """Read each conversation as a sentence and its correction, which explanations may follow after an empty line."""
    questions = []
    answers = []
    keys: Fields = {}
    has_system_message = True
    for place, record in _records(file, reading):
        try:
            messages = _messages_in(record)
            question = messages and last_question(messages)
            if not messages or not question:
                raise ValueError("no `messages` with one from the user")
            answers.append(last_answer(messages).strip().partition("\n\n")[0])
        except ValueError as error:
            raise GecforgeError(f"{place}: {error}") from None
        keys |= dict.fromkeys(record)
        questions.append(question.strip())
        has_system_message &= messages[0]["role"] == "system"
    sources = _without_instruction(questions, answers, has_system_message=has_system_message)
    for source, answer in zip(sources, answers, strict=True):
        yield Labelled(source, [answer] if answer else [], file.shown, origin=keys)

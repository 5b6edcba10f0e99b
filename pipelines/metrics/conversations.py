"""Lists of messages, as chat models take and give them, and the pairs in a file of them."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from rapidfuzz.distance import Indel, Prefix

from gecforge.pipelines.readers.columns import BROKEN
from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.formats.detection import detect
from gecforge.pipelines.readers.formats.json_files import parsed_line
from gecforge.pipelines.readers.labelled import Labelled
from gecforge.pipelines.readers.lines import lines_in
from gecforge.pipelines.readers.open_file import open_file
from gecforge.pipelines.readers.options import Purpose, ReadOptions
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
        raise ValueError("its last message is not the assistant's, so it holds no answer")
    return content_of(messages[-1])


def _messages_in(record: Any) -> list[dict[str, Any]] | None:
    """Return the right conversation in a record of `export --format chat` or `preference`."""
    for keys in (["messages"], ["prompt", "chosen"]):
        if isinstance(record, dict) and all(is_conversation(record.get(key)) for key in keys):
            return [message for key in keys for message in record[key]]
    return None


def holds_conversations(file: Input, reading: ReadOptions) -> bool:
    """Tell by its first line whether a file is JSON Lines of conversations."""
    if reading.format not in (None, "jsonl") or reading.chosen_columns:
        return False
    with open_file(file, reading, Purpose.CORRECTIONS) as source:
        if (reading.format or detect(source)) not in ("jsonl", "json"):  # A single line may pass for a document.
            return False
        first_line = next(filter(str.strip, source.head), "")
    return _messages_in(parsed_line(first_line.encode())) is not None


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


def conversation_pairs(file: Input, encoding: str) -> Iterator[Labelled]:
    """Read each conversation as a sentence and its correction, which explanations may follow after an empty line."""
    questions = []
    answers = []
    has_system_message = True
    for number, line in enumerate(lines_in(file, encoding), 1):
        if not line.strip():
            continue
        record = parsed_line(line.encode())
        try:
            messages = _messages_in(record)
            question = messages and last_question(messages)
            if not messages or not question:
                raise ValueError(record.get(BROKEN, "no `messages` with one from the user"))
            answers.append(last_answer(messages).strip().partition("\n\n")[0])
        except ValueError as error:
            raise GecforgeError(f"{file.shown}: line {number}: {error}") from None
        questions.append(question.strip())
        has_system_message &= messages[0]["role"] == "system"
    sources = _without_instruction(questions, answers, has_system_message=has_system_message)
    for source, answer in zip(sources, answers, strict=True):
        yield Labelled(source, [answer] if answer else [], file.shown)

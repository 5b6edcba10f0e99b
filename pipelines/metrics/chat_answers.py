"""Find the corrected sentence in what a chat model wrote, and say what stood around it.

A mark is taken away only if neither the source nor a reference has it. Which part of an answer is the sentence is told
by the source alone, so that the references cannot raise a score.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel

from gecforge.pipelines.languages.files import read_data
from gecforge.pipelines.languages.protocol import language, language_codes
from gecforge.pipelines.metrics.outputs import json_value
from gecforge.pipelines.readers.content import marker_of, may_correct
from gecforge.pipelines.readers.labelled import Labelled
from gecforge.pipelines.text.likeness import UNITS, ends_sentence, likeness, plain
from gecforge.pipelines.text.unicode import normal_form
from gecforge.schemas.m2 import NO_ERROR

THINKING = re.compile(r"<(/?)think(?:ing)?>")
_END_TOKENS = re.compile(r"(?:\s*(?:<[|｜][\w▁]+[|｜]>|<end_of_turn>|<eos>|</s>|<pad>))+\s*$")
_FENCE = re.compile(r"```(?:[a-z]*[ \t]*$)?", re.MULTILINE)
_TAGGED = re.compile(r"<((?:final_)?answer|output|result|response|correct\w*)>(.*?)(?:</\1>|$)", re.DOTALL)
_EXPLANATION = re.compile(r"[-*•] .*→")  # as `export --explanations` writes it
_EMPHASIS = re.compile(r"\*\*|`|[❌✗✘✅✓✔👉]\ufe0f?|^(?:[>#]+|[-*•]|\d{1,2}[.)])\s+")
_LABEL_END = re.compile(r"[:：→]|=>|->")
_FINAL_REMARK = re.compile(r"(?<=[.!?。！？\"”])\s*[(（][^()（）]+[)）][.。]?$")
_QUOTES = {'"': '"', "“": "”", "'": "'", "‘": "’", "«": "»", "「": "」", "『": "』", "*": "*"}
_QUOTED = re.compile(r'(?:"[^"]+"|“[^“”]+”|「[^「」]+」)[.。]?')
_STOP = re.compile(r"[.!?…。！？]+[\"”」]?")
_STOP_AFTER_QUOTE = re.compile(r'(["“「].+)(["”」])([.。])')
_ENGLISH = {  # as `answers` in a language's chat.toml
    "lead_in": r"\b(?:correct\w*|fixed|revised)\b[^.]{0,30}?\b(?:is|be)\b",
    "remark": r"\b(?:correct|chang|fix|replac|error|mistake|typo|explanation)",
    "no_error": r"\bno (?:\w+ )?(?:error|mistake|change|correction)|\b(?:is|already|looks) (?:grammatically )?correct",
}
_MOST_CUTS = 20  # that are tried in one line
_VERSION = 0.7  # the similarity above which a further line is the sentence again, and no remark
_RETOLD = 0.5  # the likeness from which words such as "no error" are the sentence's own
_MOST_LINES = 200  # that are searched. A model that runs on repeats itself.


class Reading(NamedTuple):
    """A sentence, and the names of all that was done to find it. docs/reference/scoring.md lists them."""

    sentence: str
    steps: frozenset[str] = frozenset()

    def after(self, step: str, sentence: str) -> "Reading":
        """Return the result of a further step. One that changes nothing is not named."""
        return self if sentence.strip() == self.sentence else Reading(sentence.strip(), self.steps | {step})


def _is_new(pattern: re.Pattern[str], text: str, forms: list[str]) -> bool:
    """Tell whether a text has more matches than the source and each reference."""
    return len(pattern.findall(text)) > max(len(pattern.findall(form)) for form in forms)


@cache
def _phrases(kind: str) -> re.Pattern[str]:
    """Match what a model says in any language, since it need not answer in that of the sentence."""
    known = [read_data(language(code).FOLDER / "data" / "chat.toml")["answers"] for code in language_codes()]
    return re.compile("|".join(phrases[kind] for phrases in [*known, _ENGLISH]), re.IGNORECASE)


def _similarity(text: str, source: str) -> float:
    return Indel.normalized_similarity(plain(text), plain(source))


def _similarity_of_words(text: str, source: str) -> float:
    return _similarity("".join(UNITS.findall(text)), "".join(UNITS.findall(source)))


def _without_label(text: str, source: str) -> str:
    """Remove what ends in a colon, an arrow or a lead-in, if the rest is more like the source."""
    ends = [found.end() for pattern in (_LABEL_END, _phrases("lead_in")) for found in pattern.finditer(text)]
    return max([text, *(text[end:].strip() for end in ends[:_MOST_LINES])], key=lambda rest: _similarity(rest, source))


def _without_remarks(text: str, source: str) -> str:
    """Keep the quotation or the first sentences most like the source, if the rest speaks of correcting."""
    spans = [found.span() for found in _QUOTED.finditer(text) if _holds_version(found[0], source)]
    spans += [(0, stop.end()) for stop in _STOP.finditer(text)]
    parts = [text]
    for start, end in spans[:_MOST_CUTS]:
        part = text[start:end]
        around = text[:start] + text[end:]
        if _phrases("remark").search(around) and not (source.rstrip(".。") in part and _holds_version(around, source)):
            parts.append(part)
    return text if len(parts) == 1 else max(parts, key=lambda part: _similarity_of_words(part, source))


def _holds_version(text: str, source: str) -> bool:
    return len(text) >= _VERSION * len(source) and fuzz.partial_ratio(plain(source), plain(text)) >= 100 * _VERSION


def _without_quotes(text: str, forms: list[str]) -> str:
    if len(text) < 2 or _QUOTES.get(text[0]) != text[-1]:
        return text
    marks = {text[0], text[-1]}
    # A sentence may start or end with a quotation of its own. Then only two more marks show a wrapping.
    quoting = [form for form in forms if form.startswith(text[0]) or form.endswith(text[-1])]
    is_wrapped = all(sum(map(text.count, marks)) >= sum(map(form.count, marks)) + 2 for form in quoting)
    return text[1:-1] if is_wrapped else text


def _peeled(text: str, forms: list[str]) -> Reading:
    """Remove what stands around the sentence on its own line."""
    source = forms[-1]
    reading = Reading(text)
    if _is_new(_EMPHASIS, text, forms):
        kept = {mark for form in forms for mark in _EMPHASIS.findall(form)}
        reading = reading.after("markdown", _EMPHASIS.sub(lambda found: found[0] * (found[0] in kept), text))
    if _is_new(_FINAL_REMARK, reading.sentence, forms):
        shorter = _FINAL_REMARK.sub("", reading.sentence)
        reading = reading.after("remarks", max(reading.sentence, shorter, key=lambda each: _similarity(each, source)))
    part = _without_remarks(reading.sentence, source)
    if part != _without_label(reading.sentence, source):
        reading = reading.after("remarks", part)
    reading = reading.after("label", _without_label(reading.sentence, source))
    quoted = _STOP_AFTER_QUOTE.fullmatch(reading.sentence)
    if quoted and reading.steps and not source.startswith(tuple(_QUOTES)):  # One stop may end both sentences.
        stop = "" if ends_sentence(quoted[1]) else quoted[3]
        reading = reading.after("quotation-marks", quoted[1] + stop + quoted[2])
    return reading.after("quotation-marks", _without_quotes(reading.sentence, forms))


class _Run(NamedTuple):
    """Some lines that follow each other, read as one sentence."""

    similarity: float
    start: int
    end: int
    reading: Reading


def _runs(lines: list[str], forms: list[str], joiner: str) -> Iterator[_Run]:
    longest = 2 * len(forms[-1])
    for start in range(len(lines)):
        for end in range(start + 1, len(lines) + 1):
            text = joiner.join(lines[start:end])
            if end > start + 1 and len(text) > longest:
                break
            reading = _peeled(text, forms)
            yield _Run(_similarity(reading.sentence, forms[-1]), start, end, reading)


def _versions(lines: list[str], forms: list[str], joiner: str) -> list[_Run]:
    """Return, in order, the lines that are most like the sentence and any others that are nearly as like it."""
    found: list[_Run] = []
    for run in sorted(_runs(lines, forms, joiner), key=lambda run: (-run.similarity, run.end - run.start)):
        is_free = all(run.end <= other.start or other.end <= run.start for other in found)
        if is_free and (not found or run.similarity >= _VERSION):
            found.append(run)
    return sorted(found, key=lambda run: run.start)


def _among_lines(lines: list[str], sentence: Labelled, joiner: str) -> Reading:
    """Of several versions, take the first that is not the source, which a model often repeats."""
    versions = _versions(lines[:_MOST_LINES], sentence.forms, joiner)
    changed = [run for run in versions if run.reading.sentence != sentence.source]
    chosen = (changed or versions)[0]
    steps = {
        "line-breaks": chosen.end - chosen.start > 1,
        "remarks": chosen.end - chosen.start < len(lines),
        "several-versions": len({run.reading.sentence for run in changed}) > 1,
    }
    return Reading(chosen.reading.sentence, chosen.reading.steps | {step for step, holds in steps.items() if holds})


def _without_wrapping(answer: str, forms: list[str]) -> Reading:
    """Remove what is no part of any line: thoughts, a tokenizer's last tokens, a code fence, tags and JSON."""
    reading = Reading(answer)
    if tags := list(THINKING.finditer(answer)):  # The prompt may hold the opening tag.
        is_closed = bool(tags[-1][1])
        reading = reading.after("thinking", answer[tags[-1].end() :] if is_closed else answer[: tags[0].start()])
    for step, pattern in (("end-token", _END_TOKENS), ("code-fence", _FENCE)):
        if _is_new(pattern, reading.sentence, forms):
            reading = reading.after(step, pattern.sub("\n", reading.sentence))
    if _is_new(_TAGGED, reading.sentence, forms):
        reading = reading.after("tags", "\n".join(inside for _, inside in _TAGGED.findall(reading.sentence)))
    with suppress(ValueError):
        if isinstance(fields := json_value(reading.sentence), dict):
            reading = reading.after("json", "\n".join(value for value in fields.values() if isinstance(value, str)))
    return reading


def read_answer(answer: str, sentence: Labelled, *, is_spaced: bool) -> Reading:
    """Find the sentence in an answer. An empty answer, or one that says there is no error, leaves it as it is."""
    forms = sentence.forms
    answer = normal_form("NFC", answer).strip()
    if answer in forms:
        return Reading(answer)
    text, steps = _without_wrapping(answer, forms)
    written = [line.strip() for line in text.splitlines() if line.strip()]
    if not written:
        return Reading(sentence.source, steps | {"empty"})
    lines = [written[0], *(line for line in written[1:] if not _EXPLANATION.match(line))]
    if len(lines) < len(written):
        steps |= {"explanations"}
    joiner = " " if is_spaced else ""
    found = _among_lines(lines, sentence, joiner)
    says_no_error = marker_of(lines[0]) == NO_ERROR or _phrases("no_error").search(lines[0])
    if says_no_error and likeness(sentence.source, found.sentence) < _RETOLD:
        return Reading(sentence.source, steps | {"says-no-error"})
    if marker_of(found.sentence) is None and may_correct(sentence.source, found.sentence):
        return Reading(found.sentence, steps | found.steps)
    return Reading(joiner.join(lines), steps | {"unrelated"})

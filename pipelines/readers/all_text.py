"""Read every sentence of a file, right or wrong, whatever its column. This is what --exclude needs of a test set."""

import re
from collections.abc import Iterator
from itertools import filterfalse, islice
from typing import Any, NamedTuple

from gecforge.pipelines.languages.protocol import Language
from gecforge.pipelines.readers.annotations import interpreter_of
from gecforge.pipelines.readers.columns import TARGET, TEXT, Fields, pair_columns
from gecforge.pipelines.readers.content import decoded, is_written_in, marker_of
from gecforge.pipelines.readers.decorations import without_markup
from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.formats.tokenised import LABELS, TOKENS, untokenised
from gecforge.pipelines.readers.labelled import sentences_of
from gecforge.pipelines.readers.lines import WrongEncoding
from gecforge.pipelines.readers.options import Purpose, ReadOptions
from gecforge.pipelines.readers.records import chunks_of
from gecforge.pipelines.readers.wiki.dumps import SKIPPED
from gecforge.pipelines.text.likeness import ends_sentence
from gecforge.pipelines.text.unicode import HAN
from gecforge.schemas.exceptions import GecforgeError

MOST_PASSAGES = 1_000_000
_ABOUT_THE_TEXT = {"id", "_id", "document", "url", "license", "licence", "title", "date", "tokens", "labels", "edits"}
_SAMPLE = 200
_WORD_TAG = re.compile(r"(?<=\S)/[A-Za-z][\w-]{0,5}(?!\S)", re.ASCII)  # a tagger's 公园/n


class Passage(NamedTuple):
    """Running text, or the forms of one sentence: as it was written and as it was corrected."""

    forms: list[str]
    is_running_text: bool = False
    tokens: list[str] | None = None  # of CoNLL
    labels: list[str] | None = None


def _strings(value: Any) -> Iterator[str]:
    unread = [value]
    while unread:
        item = unread.pop()
        if isinstance(item, dict | list):
            unread += reversed(list(item.values() if isinstance(item, dict) else item))
        elif isinstance(item, str) and not marker_of(item) and any(map(str.isalpha, item)):
            yield item


def _without_word_tags(text: str) -> str:
    """A tagged corpus has a part of speech after every word."""
    if "/" not in text:
        return text
    plain, tags = _WORD_TAG.subn("", text)
    return plain if 2 * tags > len(text.split()) else text


def _is_token_list(record: Fields) -> bool:
    """Whether a record has its sentence only as tokens, as a token classifier's data does."""
    tokens = record.get("tokens")
    has_tokens = isinstance(tokens, list) and all(isinstance(token, str) and token for token in tokens)
    return has_tokens and TEXT not in record and pair_columns(record, ReadOptions()) is None


def _passages(record: Fields, place: str, lang: str) -> list[Passage]:
    if TOKENS in record:
        return [Passage([record[TEXT]], tokens=record[TOKENS], labels=record[LABELS])]
    if _is_token_list(record):
        tokens = record["tokens"]
        labels = record.get("labels")
        is_labelled = isinstance(labels, list) and len(labels) == len(tokens)
        names = ["O" if label == 0 else str(label) for label in labels or ()] if is_labelled else None
        return [Passage([untokenised(tokens, tokens)], tokens=tokens, labels=names)]
    if interpreter_of(record):
        return [Passage([each.source, *each.references]) for each in sentences_of(record, place, ReadOptions(), lang)]
    # Beside a "text", "source" says where it came from. Otherwise it is a sentence.
    wanted = [name for name in record if name not in _ABOUT_THE_TEXT and (name != "source" or TEXT not in record)]
    if columns := pair_columns(record, ReadOptions()):
        wanted = [columns.text, *columns.targets]
    texts = list(map(_without_word_tags, _strings([record[name] for name in wanted])))
    sentences = [text for text in texts if " " in text or not decoded(text).isascii()] or texts
    return [Passage(sentences, is_running_text=len(sentences) == 1 and TARGET not in record)] if sentences else []


def _is_last_number(line: str) -> bool:
    """Whether a line has only a number and a stop, as the end of a wrapped sentence may."""
    return ends_sentence(line) and not any(map(str.isalpha, line))


def _passages_in(file: Input, encoding: str, lang: str) -> list[Passage]:
    passages = []
    for chunk in chunks_of(file, ReadOptions(encoding), Purpose.ALL_TEXT):
        for number, record in chunk.records(lang=lang):
            if chunk.format == "conllu":
                passages.append(Passage([record[TEXT]]))
            elif chunk.format == "text" and _is_last_number(record[TEXT]):
                passages.append(Passage([record[TEXT]], is_running_text=True))
            elif SKIPPED not in record:
                passages += _passages(record, chunk.place(number), lang)
        if len(passages) > MOST_PASSAGES:
            raise GecforgeError(f"{file.shown}: more than the limit of {MOST_PASSAGES:,} sentences to exclude")
    return passages


def _is_one_word(text: str) -> bool:
    first_word, *others = text.split() or [""]
    return all(map(str.isascii, others)) and len(others) < 4 and len(HAN.findall(first_word)) < 3


def _prose(text: str) -> str:
    """The text without its markup, unless a sentence may stand inside a tag."""
    return without_markup(text) or ("" if text.isascii() else text)


def _is_code(passage: Passage) -> bool:
    """Whether a line of a web page belongs to its styles or scripts."""
    text = _prose(passage.forms[0])
    return text.isascii() and any(sign in text for sign in "{};=")


def passages_in(file: Input, language: Language, encoding: str) -> list[Passage]:
    """Read a test set, and refuse one that turns out to hold no sentences of the language.

    `encoding` is that of the corpus. Test sets mostly come as UTF-8, so it serves only for those that are not.
    """
    try:
        passages = _passages_in(file, "utf-8", language.FOLDER.name)
    except WrongEncoding:
        passages = _passages_in(file, encoding, language.FOLDER.name)
    if file.is_web_page:
        passages = list(filterfalse(_is_code, passages))
    plain = (max(map(_prose, passage.forms), key=len) for passage in passages)
    longest = list(islice(filter(None, plain), _SAMPLE))
    if not longest:
        raise GecforgeError(f"{file.shown}: no sentences to exclude")
    if sum(map(_is_one_word, longest)) > 0.7 * len(longest):
        raise GecforgeError(f"{file.shown}: cannot be excluded: it has single words, not sentences")
    if not is_written_in(language, longest):
        raise GecforgeError(
            f"{file.shown}: cannot be excluded: it is not {language.NAME} text, or its format or encoding is unknown"
        )
    return passages

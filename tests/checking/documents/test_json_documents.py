import json
import re

import pytest
from document_checks import check_edits, check_round_trip, read, replaced, texts

from gecforge.checking.documents.json_file import DEEPEST_NESTING, Json, JsonLines
from gecforge.schemas.exceptions import GecforgeError

VALUE = {
    "chia sẽ": "Cảm ơn 😀 bạn đã chia sẽ.",
    "list": [1.5, None, 'Nói "vâng" \\ và/hoặc', {"zh": "今天天汽很好。"}, ""],
    "lines": "Dòng một\ndòng hai\n\nĐoạn hai\tcột",
    "icu": "Có {n, plural, =0 {không tệp} other {# tệp của {name}}} trong {{folder}} và %1$s.",
}


def shape(value):
    """Give all but the prose: keys, other values, and the placeholders and line breaks of strings."""
    if isinstance(value, dict):
        return [(key, shape(item)) for key, item in value.items()]
    if isinstance(value, list):
        return [shape(item) for item in value]
    if isinstance(value, str):
        return re.findall(r"n, plural, =0|other \{|\{name\}|\{folder\}|%1\$s|[{}#%\n\t]", value)
    return value


@pytest.mark.parametrize("is_ascii", [False, True])
def test_string_values_are_pieces_and_keys_are_not(is_ascii):
    document = read(Json, json.dumps(VALUE, ensure_ascii=is_ascii))
    assert texts(document) == [
        *("Cảm ơn 😀 bạn đã chia sẽ.", 'Nói "vâng" \\ và/hoặc', "今天天汽很好。"),
        *("Dòng một dòng hai", "Đoạn hai", "cột"),
        *("Có ", "không tệp", "￼ tệp của ￼", " trong ￼ và ￼."),
    ]
    assert all(passage.is_piece for passage in document.passages)


@pytest.mark.parametrize(
    "placeholder", ["{0}", "{{ a.b }}", "%(n)d", "%.2f", "%@", "%{n}", "${n}", "$t(a.b)", "@:a.b", "$USER$", ":name"]
)
def test_placeholders_are_objects(placeholder):
    assert texts(read(Json, json.dumps(f"Chào {placeholder} nhé"))) == ["Chào ￼ nhé"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('["sẽ"]', '["sẻ/😀\\""]'),
        (r'["s\u1ebd"]', r'["s\u1ebb/\ud83d\ude00\""]'),
        (r'["s\u1EBD", "a\/b"]', r'["s\u1EBB\/\uD83D\uDE00\"", "a\/b"]'),
        (r'{"ê": "s\u1ebd"}', r'{"ê": "s\u1ebb/\ud83d\ude00\""}'),
        (r'["\u003c sẽ"]', r'["\u003c sẻ/😀\""]'),
    ],
)
def test_new_text_is_escaped_as_the_file_does_it(source, expected):
    assert replaced(read(Json, source), "sẽ", 'sẻ/😀"').decode() == expected


def test_half_of_a_surrogate_pair_and_nested_json_are_no_prose():
    assert texts(read(Json, r'["a \ud83d b", "{\"khóa\": {\"a\": 1}}"]')) == ["a ￼ b"]


@pytest.mark.parametrize(
    ("format_class", "source", "message"),
    [
        (Json, '{\n"a": "b",\n"c" "d"}', "line 3: not valid JSON"),
        (Json, '{"a": "b\nc"}', "line 1: not valid JSON"),
        (Json, '\n["\\x"]', "line 2: not valid JSON"),
        (Json, "", "line 1: not valid JSON"),
        (Json, "{}\n{}\n", "line 2: .*--format jsonl"),
        (Json, "[" * 100_000, f"line 1: nested deeper than the limit of {DEEPEST_NESTING}"),
        (JsonLines, '{}\n\n{"a": }\n', "line 3: not valid JSON"),
    ],
    ids=range(7),
)
def test_invalid_json_is_refused_with_its_line(format_class, source, message):
    with pytest.raises(GecforgeError, match=f"^in: {message}"):
        read(format_class, source)


def test_the_deepest_nesting_and_a_very_long_number_are_read():
    assert texts(read(Json, "[" * DEEPEST_NESTING + '"sâu",' + "9" * 5000 + "]" * DEEPEST_NESTING)) == ["sâu"]


def test_with_no_edits_the_bytes_come_back():
    check_round_trip(Json, json.dumps(VALUE, ensure_ascii=False, indent=1) + "\n")
    check_round_trip(JsonLines, json.dumps(VALUE) + '\n \n"một\u2028hai"\n')


@pytest.mark.parametrize("format_class", [Json, JsonLines])
@pytest.mark.parametrize("is_ascii", [False, True])
def test_any_edits_keep_the_keys_and_placeholders(format_class, is_ascii):
    lines = (json.dumps(VALUE, ensure_ascii=is_ascii) + "\n") * (1 if format_class is Json else 2)

    def structure(data):
        return data.isascii(), [shape(json.loads(line)) for line in data.splitlines()]

    counts = [check_edits(format_class, lines.encode(), structure, seed) for seed in range(100)]
    applied, asked = map(sum, zip(*counts, strict=True))
    assert applied > asked / 10

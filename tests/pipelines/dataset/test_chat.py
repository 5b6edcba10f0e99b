import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from conftest import SENTENCES, rows_of, run, write
from rapidfuzz.distance import Levenshtein

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.dataset import chat

STORED = Path(__file__).parents[2] / "stored"


def records(folder, format, **options):
    return [json.loads(line) for line in "".join(gecforge.export(folder, format, **options)).splitlines()]


def contents(messages):
    return [message["content"] for message in messages]


def imported(tmp_path, pairs, **options):
    lines = [json.dumps({"text": text, "target": target}) for text, target in pairs]
    gecforge.import_pairs(write(tmp_path / "pairs.jsonl", lines), out=tmp_path / "dataset", **options)
    return tmp_path / "dataset"


def answers(folder, **options):
    return [record["messages"][-1]["content"] for record in records(folder, "chat", **options)]


@pytest.mark.parametrize("built, word", [("demo", "sửa"), ("zh_demo", "改正")])
def test_every_row_is_a_conversation_and_nothing_else(request, built, word):
    folder = request.getfixturevalue(built)
    found = records(folder, "chat")
    instruction = found[0]["messages"][0]["content"]
    assert word in instruction
    turns = [
        {"system": instruction, "user": row["text"], "assistant": row["target"]} for row in rows_of(folder, "train")
    ]
    assert found == [{"messages": [{"role": role, "content": text} for role, text in turn.items()]} for turn in turns]


def test_the_instruction_can_be_replaced(tmp_path):
    folder = imported(tmp_path, [('Tôi đi "hoc"\nở trường.', 'Tôi đi "học"\nở trường.')])
    text = 'Tôi đi "hoc" ở trường.'
    for instruction, prompt in [
        ('Fix "it"\n{x}', ['Fix "it"\n{x}', text]),
        ("", [text]),
        ("A {text}!", [f"A {text}!"]),
    ]:
        assert contents(records(folder, "chat", instruction=instruction)[0]["messages"][:-1]) == prompt
        assert contents(records(folder, "preference", instruction=instruction)[0]["prompt"]) == prompt


def test_explanations_follow_the_target_and_are_grouped(tmp_path):
    pairs = [
        ("Ban đi hoc, em đi hoc, me đi làm, chi đi chơi.", "Bạn đi học, em đi học, mẹ đi làm, chị đi chơi."),
        ("Trời đẹp quá.", "Trời đẹp quá."),
        ("Em thích bút sách .", "Em thích bút và sách."),
    ]
    folder = imported(tmp_path, pairs)
    for language in ("vi", "en"):
        explainer = gecforge.Explainer(language=language)
        dense, clean, gap = answers(folder, explanations=language)
        examples = "“Ban” → “Bạn”, “hoc” → “học”, “me” → “mẹ”, …"
        assert dense == f"{pairs[0][1]}\n\n- {examples}: {explainer(rows_of(folder)[0])[0]}"
        assert clean == pairs[1][1]
        assert "và" in gap.splitlines()[2] and "“” →" not in gap and "\n- “sách .” → “sách.”: " in gap
    assert answers(folder, explanations=True) == answers(folder, explanations="VI")
    instructions = {
        records(folder, "chat", explanations=each)[0]["messages"][0]["content"] for each in (None, "vi", "en")
    }
    assert len(instructions) == 3


@pytest.mark.parametrize("built", ["demo", "zh_demo"])
def test_an_answer_gives_each_explanation_of_its_row_once(request, built):
    folder = request.getfixturevalue(built)
    explainer = gecforge.Explainer("zh" if built == "zh_demo" else "vi", language="en")
    for row, answer in zip(rows_of(folder, "train"), answers(folder, explanations="en"), strict=True):
        target, *lines = answer.replace("\n\n", "\n").splitlines()
        sentences = list(dict.fromkeys(explainer(row)))
        assert target == row["target"] and len(lines) == len(sentences)
        for line, sentence in zip(lines, sentences, strict=True):
            wrong = line.removeprefix("- “").partition("” → “")[0]
            assert line.endswith(f"”: {sentence}") and wrong in row["text"]


def test_traditional_text_gets_a_traditional_instruction_and_explanations(tmp_path):
    folder = imported(tmp_path, [("我們去公圓散步。", "我們去公園散步。")], lang="zh", keep_script=True)
    instruction, _, answer = contents(records(folder, "chat", explanations="zh")[0]["messages"])
    assert (
        instruction.startswith("請改正")
        and "“去公圓散步” → “去公園散步”" in answer
        and "這" in answer
        and "这" not in answer
    )


def with_one_error_left(row):
    for left in row["edits"]:
        text = row["text"]
        for edit in reversed(row["edits"]):
            if edit is not left:
                text = text[: edit["start"]] + edit["replacement"] + text[edit["end"] :]
        yield text


@pytest.mark.parametrize("built", ["demo", "zh_demo"])
def test_a_rejected_answer_has_an_error_left_or_a_needless_change(request, built):
    folder = request.getfixturevalue(built)
    rows = {row["text"]: row for row in rows_of(folder, "train")}
    export = gecforge.export(folder, "preference")
    pairs = list(map(json.loads, "".join(export).splitlines()))
    kinds = set()
    for pair in pairs:
        assert list(pair) == ["prompt", "chosen", "rejected"]
        row = rows[pair["prompt"][-1]["content"]]
        [chosen], [rejected] = contents(pair["chosen"]), contents(pair["rejected"])
        assert chosen == row["target"] != rejected and Levenshtein.distance(chosen, rejected) < 30
        kinds.add((bool(row["edits"]), rejected in with_one_error_left(row)))
    assert kinds == {(True, True), (True, False), (False, False)}
    assert export.counts.total() == len(rows) and export.counts["no-pair"] == len(rows) - len(pairs) < len(rows) / 20


def test_a_pair_follows_from_its_row_alone(tmp_path, monkeypatch):
    folder = imported(tmp_path, [(text.replace("ạ", "a"), text) for text in SENTENCES[:60]])
    pairs = records(folder, "preference")
    [shard] = folder.glob("data/*.parquet")
    rows = pq.read_table(shard)
    pq.write_table(rows.take(list(reversed(range(len(rows))))), shard)
    monkeypatch.setattr(chat, "BATCH", 7)
    assert records(folder, "preference") == pairs[::-1]


def test_no_reference_is_rejected_and_rows_without_a_pair_are_counted(tmp_path):
    texts = [f"Em đi hoc và ban đi chơi {number} ngày." for number in range(20)]
    fixes = [lambda text: text, lambda text: text.replace("hoc", "học"), lambda text: text.replace("ban", "bạn")]
    pairs = [(text, first(second(text))) for text in texts for first in fixes[:2] for second in fixes[::2]]
    folder = imported(tmp_path, [*pairs, ("2024", "2024")], lang="vi")
    printed = run("export", folder, "--format", "preference")
    found = list(map(json.loads, printed.stdout.splitlines()))
    assert not {(pair["prompt"][-1]["content"], pair["rejected"][0]["content"]) for pair in found} & set(pairs)
    assert len(found) > 70 and f"no-pair {81 - len(found)}" in printed.stderr


@pytest.mark.parametrize("folder", ["1/dataset", "1/release", "2/dataset", "2/release", "4/release"])
def test_stored_datasets_and_releases(folder):
    targets = [row["target"] for row in rows_of(STORED / folder, "train")]
    assert [answer.splitlines()[0] for answer in answers(STORED / folder, explanations="en")] == targets
    assert [pair["chosen"][0]["content"] for pair in records(STORED / folder, "preference")] == targets


def test_a_restored_release(tmp_path):
    gecforge.restore(STORED / "4/release", STORED / "4/release-input.jsonl", out=tmp_path / "whole")
    rows = rows_of(tmp_path / "whole", "train")
    assert len(answers(tmp_path / "whole", explanations=True)) == len(rows) > len(rows_of(STORED / "4/release"))
    assert len(records(tmp_path / "whole", "preference")) == len(rows)


@pytest.mark.slow
def test_dense_noise_gets_a_few_lines_and_a_users_type_needs_no_explanation(tmp_path):
    rule = ["[[substitutions]]", 'name = "scanner"', 'type = "scan"', "letters = { m = { rn = 1 } }"]
    noise = ["[[noise]]", "rates = { marks-unread = 1 }", "share = 0.5", "[[noise]]", "rates = { scanner = 1 }"]
    recipe = write(tmp_path / "recipe.toml", ["clean = 0", *rule, *noise, "share = 0.5"])
    gecforge.build(out=tmp_path / "dataset", recipe=recipe, workers=1)
    rows = rows_of(tmp_path / "dataset", "train")
    assert max(len(row["edits"]) for row in rows) > 10
    for row, answer in zip(rows, answers(tmp_path / "dataset", explanations="en"), strict=True):
        lines = answer.splitlines()[2:]
        assert len(lines) == len({edit["rule"] for edit in row["edits"]}) and answer.count("→") <= 3 * len(lines)
        if any(edit["type"] == "scan" for edit in row["edits"]):
            assert lines[0].endswith(("”", "…"))


@pytest.mark.parametrize("built", ["demo", "zh_demo"])
def test_tokenized_lines_split_at_their_spaces_into_the_rows_tokens(request, built):
    folder = request.getfixturevalue(built)
    rows = rows_of(folder, "train")
    sources = run("export", folder, "--format", "source", "--tokenized").stdout.splitlines()
    assert [line.split(" ") for line in sources] == [row["tokens"] for row in rows]
    targets = "".join(gecforge.export(folder, "target", tokenized=True)).splitlines()
    assert [line.replace(" ", "") for line in targets] == [row["target"].replace(" ", "") for row in rows]
    assert all(source == target for source, target, row in zip(sources, targets, rows, strict=True) if not row["edits"])


@pytest.mark.parametrize(
    "format, options, cause",
    [
        ("m2", {"tokenized": True}, "--tokenized is for --format source or target, not for m2"),
        ("source", {"instruction": ""}, "--instruction is for --format chat or preference, not for source"),
        ("preference", {"explanations": "en"}, "--explanations is for --format chat, not for preference"),
        ("chat", {"explanations": "zh"}, "not explained in 'zh'; choose from: vi, en"),
        ("chat", {"explanations": ""}, "not explained in ''"),
        ("chat", {"instruction": "{text} {text}"}, "only once"),
        ("preference", {"instruction": "\udcff"}, "not UTF-8"),
    ],
)
def test_options_that_do_not_suit_are_refused_before_any_text(demo, format, options, cause):
    with pytest.raises(GecforgeError, match=cause):
        gecforge.export(demo, format, **options)

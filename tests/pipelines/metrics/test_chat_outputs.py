import json
import random

import pytest
from conftest import rows_of, run, write
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.metrics.chat_answers import read_answer
from gecforge.pipelines.readers.labelled import Labelled

WRONG, RIGHT = "Nhà máy sản suất giấy, bút và mực.", "Nhà máy sản xuất giấy, bút và mực."
PAIRS = [
    (WRONG, RIGHT),
    ("Em đi hoc rất sớm.", "Em đi học rất sớm."),
    ("Ông ấy nói: “Tôi không biêt.”", "Ông ấy nói: “Tôi không biết.”"),
    ("Trời hôm nay đẹp quá.", "Trời hôm nay đẹp quá."),
]
METRICS = ["maxmatch", "spelling", "labels", "wer"]


@pytest.fixture
def gold(tmp_path):
    return write(tmp_path / "gold.tsv", map("\t".join, PAIRS))


def message(role, content):
    return {"role": role, "content": content}


def completion(answer, reason="stop"):
    return {
        "object": "chat.completion",
        "choices": [{"message": message("assistant", answer), "finish_reason": reason}],
    }


def batch(custom_id, answer):
    return {"custom_id": custom_id, "response": {"status_code": 200, "body": completion(answer)}, "error": None}


def is_perfect(scores):
    return scores.total.rate == 0 if hasattr(scores.total, "rate") else scores.total.f05 == 100


@pytest.mark.parametrize(
    "answer, found, steps",
    [
        (f" {RIGHT}\n", RIGHT, ""),
        (f"{RIGHT}\n\n- “suất” → “xuất”: Nhầm s và x.\n- “a” → “b”", RIGHT, "explanations"),
        (f"<think>\nCó lẽ là:\n{WRONG[:-1]}!\n</think>\n\n{RIGHT}", RIGHT, "thinking"),
        (f"Nghĩ một chút.</think>{RIGHT}", RIGHT, "thinking"),
        (f"<think>Có lẽ là {RIGHT}", WRONG, "thinking empty"),
        (f"```text\n{RIGHT}\n```", RIGHT, "code-fence"),
        (f"```{RIGHT}```", RIGHT, "code-fence"),
        (f"“{RIGHT}”", RIGHT, "quotation-marks"),
        (f"{RIGHT}<|im_end|>\n<|endoftext|>", RIGHT, "end-token"),
        (RIGHT.replace("xuất", "**xuất**"), RIGHT, "markdown"),
        (f"> {RIGHT}", RIGHT, "markdown"),
        (f'**Câu đã sửa:** "{RIGHT}"', RIGHT, "markdown label quotation-marks"),
        (f"{WRONG} → {RIGHT}", RIGHT, "label"),
        (f"{RIGHT} (Đã sửa một lỗi chính tả.)", RIGHT, "remarks"),
        (f"Đây là câu đã sửa:\n\n{RIGHT}\n\nHy vọng giúp được bạn!", RIGHT, "remarks"),
        (f"Câu gốc: {WRONG}\nCâu sửa: {RIGHT}", RIGHT, "label remarks"),
        (RIGHT.replace(" bút", "\nbút"), RIGHT, "line-breaks"),
        (f"{RIGHT}\n" * 5000, RIGHT, "remarks"),
        (f"```json\n{json.dumps({'original': WRONG, 'corrected': RIGHT})}\n```", RIGHT, "code-fence json remarks"),
        (f"❌ {WRONG}\n✅ {RIGHT}", RIGHT, "markdown remarks"),
        (f'Sure! The corrected sentence is "{RIGHT}"', RIGHT, "label quotation-marks"),
        (f'I would write "{RIGHT}" to fix it.', RIGHT, "remarks quotation-marks"),
        (f"Câu đã sửa là {RIGHT}", RIGHT, "label"),
        (f'Câu "{WRONG}" nên sửa thành "{RIGHT}".', RIGHT, "label quotation-marks"),
        (f"<answer>{RIGHT}</answer>", RIGHT, "tags"),
        (f'{RIGHT} Từ "suất" đã được sửa thành "xuất".', RIGHT, "remarks"),
        ("Câu này đã đúng, không cần sửa.", WRONG, "says-no-error"),
        ("Câu này không đúng.", "Câu này không đúng.", "unrelated"),
        # The reference never chooses among versions.
        (f"{WRONG[:-1]}!\nHoặc: {RIGHT}", WRONG[:-1] + "!", "several-versions remarks"),
        ("  ", WRONG, "empty"),
        ("Không có lỗi.", WRONG, "says-no-error"),
        ("I cannot help\nwith that.", "I cannot help with that.", "unrelated"),
        # These are the model's own edits.
        (f"{RIGHT} Trời đẹp.", f"{RIGHT} Trời đẹp.", ""),
        ("Nhà máy sản xuất: giấy, bút và mực.", "Nhà máy sản xuất: giấy, bút và mực.", ""),
        ("“Nhà máy” sản xuất giấy, bút và mực.", "“Nhà máy” sản xuất giấy, bút và mực.", ""),
    ],
    ids=lambda value: value[:30],
)
def test_the_sentence_is_found_in_what_models_write(answer, found, steps):
    assert read_answer(answer, Labelled(WRONG, [RIGHT]), is_spaced=True) == (found, set(steps.split()))


@pytest.mark.parametrize(
    "answer, found, steps",
    [
        ("正确的句子是“我明天去公园。”", "我明天去公园。", "label quotation-marks"),
        ("正確的句子是「我明天去公园」。", "我明天去公园。", "label quotation-marks"),
        ("我明天去公园。“圆”应改为“园”。", "我明天去公园。", "remarks"),
        ("这个句子没有语法错误。", "我明天去公圆。", "says-no-error"),
        ("句子正确，无需修改。", "我明天去公圆。", "says-no-error"),
        ("这个句子不正确。", "这个句子不正确。", "unrelated"),
    ],
)
def test_chinese_answers_are_read_alike_whatever_the_reference(answer, found, steps):
    for reference in ("我明天去公园。", "句子是我明天去公园。"):
        assert read_answer(answer, Labelled("我明天去公圆。", [reference]), is_spaced=False) == (
            found,
            set(steps.split()),
        )


@pytest.mark.parametrize(
    "source, answer",
    [
        ("Cau tra loi dung la Ha Noi.", "Câu trả lời đúng là Hà Nội."),
        ("Xe hỏng rồi, anh ấy đang sữa.", "Xe hỏng rồi. Anh ấy đang sửa."),
        ("Em ko có lỗi.", "Em không có lỗi."),
        ("他改口说我今天不想去学校上课了。", "他改口说：“我今天不想去学校上课了。”"),
        ("正确的作法是先洗手。", "正确的做法是先洗手。"),
    ],
)
def test_a_bare_sentence_may_speak_of_errors(source, answer):
    assert read_answer(answer, Labelled(source, [source]), is_spaced=" " in source) == (answer, set())


def test_a_wrapping_is_removed_from_an_answer_that_also_drops_such_marks():
    sentence = Labelled("Có: “bút”, mực và giấy trắng.", ["Có: bút, mực và giấy trắng."])
    reading = read_answer("Câu sửa: “Có bút, mực và giấy trắng.”", sentence, is_spaced=True)
    assert reading == ("Có bút, mực và giấy trắng.", {"label", "quotation-marks"})


PIECES = ["Ông nói", "他说", ":", "：", " ", '"', "“", "”", "**", "- ", "1. ", "(a)", ".", " → ", "`", "<pad>"]


@given(st.lists(st.sampled_from(PIECES), max_size=4), st.lists(st.sampled_from(PIECES), max_size=4), st.booleans())
def test_marks_of_the_sentence_itself_stay(before, after, is_spaced):
    source, answer = (f"{''.join(before)}{text}{''.join(after)}".strip() for text in (WRONG, RIGHT))
    for written in (answer, f"<think>Hm.</think>\n{answer}\n\n- “a” → “b”: Why."):
        assert read_answer(written, Labelled(source, [source]), is_spaced=is_spaced).sentence == answer


@given(st.lists(st.sampled_from([*PIECES, WRONG, "\n", "```", "<think>", "</think>", "{", '{"a": "b"}']), max_size=9))
def test_an_answer_is_never_changed_without_a_count(pieces):
    answer = "".join(pieces)
    reading = read_answer(answer, Labelled(WRONG, [RIGHT]), is_spaced=True)
    assert reading.steps or reading.sentence == answer.strip()


RECORDS = {
    "messages": lambda text, answer: {"messages": [message("user", f"Sửa: {text}"), message("assistant", answer)]},
    "examples first": lambda text, answer: [
        *(message("user", "Một."), message("assistant", "Hai.")),
        *(message("user", text), message("assistant", [{"type": "text", "text": answer}])),
    ],
    "completion": lambda text, answer: {"prompt": text, "completion": answer, "target": "Khác."},
    "beside the test set's": lambda text, answer: {
        "messages": [message("user", text), message("assistant", "Khác.")],
        "response": answer,
    },
    "chat completion": lambda text, answer: completion(answer),
    "text completion": lambda text, answer: {"choices": [{"text": answer, "finish_reason": "stop"}]},
    "bare choice": lambda text, answer: {"choices": [{"text": answer}]},
    "response": lambda text, answer: {
        "object": "response",
        "error": None,
        "text": {"format": {"type": "text"}},
        "output": [
            {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hm."}]},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]},
        ],
    },
    "pipeline": lambda text, answer: [{"generated_text": [message("user", text), message("assistant", answer)]}],
    "predict": lambda text, answer: {"predict": answer, "label": "Khác."},
}


@pytest.mark.parametrize("kind", RECORDS)
def test_records_as_tools_write_them(tmp_path, gold, kind):
    records = [RECORDS[kind](text, f"<think>Hm.</think>\n{target}") for text, target in PAIRS]
    lines = write(tmp_path / "out.jsonl", [*map(json.dumps, records), ""])
    array = write(tmp_path / "out.json", [json.dumps(records, indent=1)])
    for metric in METRICS:
        for output in (records, lines, array):
            scores = gecforge.score(output, gold, metric=metric)
            assert is_perfect(scores) and scores.answers == {"thinking": 4}


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("lost", range(4))
def test_a_batch_comes_in_any_order_and_may_lack_a_request(gold, first, lost):
    records = [batch(f"request-{first + at}", target) for at, (_, target) in enumerate(PAIRS) if at != lost]
    scores = gecforge.score(records[::-1], gold)
    found = 3 if lost == 3 else 2
    assert scores.total[:3] == (found, found, 3) and scores.answers == {"missing": 1}


def test_failed_requests_leave_their_sentences_unchanged(gold):
    records = [
        {"custom_id": "1", "response": None, "error": {"code": "batch_expired"}},
        {"custom_id": "2", "response": {"status_code": 429, "body": {"error": {}}}, "error": None},
        batch("2", PAIRS[1][1]),
        batch("3", PAIRS[2][1]),
        {"custom_id": "4", "response": {"status_code": 200, "body": completion(None, "length")}},
    ]
    scores = gecforge.score(records, gold)
    assert scores.total[:3] == (2, 2, 3) and scores.answers == {"failed": 1, "empty": 1, "cut-off": 1}


def test_a_batch_may_name_a_datasets_rows_by_their_ids(demo):
    records = [batch(row["id"], row["target"]) for row in rows_of(demo, "train")]
    random.Random(0).shuffle(records)
    assert is_perfect(gecforge.score(records, demo, split="train"))


def conversations(pairs):
    return [{"messages": [message("user", text), message("assistant", target)]} for text, target in pairs]


@pytest.mark.parametrize(
    "records, cause",
    [
        ([{"messages": [message("user", text)]} for text, _ in PAIRS], "line 1: its last message is not the assist"),
        (conversations(PAIRS[::-1]), "line 1: its prompt lacks the gold's sentence"),
        ([each | {"mine": ["Xin lỗi."]} for each in conversations(PAIRS)], "may be under 'mine'"),
        ([{"output": target, "answer": text} for text, target in PAIRS], "may be under 'answer'"),
        ([conversations([(text, text)])[0] | {"answer": target} for text, target in PAIRS], "be under 'messages'"),
        ([completion(target) for _, target in PAIRS[::-1]], "correct another sentence"),
        ([completion(RIGHT)], "1 lines, but"),
        ([completion(RIGHT), {"choices": [{"mine": RIGHT}]}], r"line 2: no answer under \['mine'\]"),
        ([completion(RIGHT), {"completion": 5}], "line 2: not an answer"),
        ([json.dumps(completion(RIGHT)), '{"choices": ['], "line 2: broken JSON"),
        ([batch("a", RIGHT)], "such as 'a', do not name the 4 rows"),
        ([batch("9", RIGHT)], "such as '9', do not name the 4 rows"),
        ([batch("1", RIGHT), batch("1", WRONG)], "two answers have the custom_id '1'"),
        ([batch("1", RIGHT), completion(RIGHT)], "only some records have a custom_id"),
        ([batch("1", RIGHT)], "0 failed and 3 are missing"),
    ],
)
def test_what_would_be_misread_is_refused(gold, records, cause):
    with pytest.raises(GecforgeError, match=cause):
        gecforge.score(records, gold)


@pytest.mark.parametrize("built", ["demo", "zh_demo"])
@pytest.mark.parametrize(
    "options", [{}, {"explanations": True}, {"instruction": ""}, {"instruction": "Sửa câu “{text}” rồi dừng"}]
)
def test_a_chat_export_is_both_a_perfect_output_and_the_gold(request, built, options, tmp_path):
    folder = request.getfixturevalue(built)
    chat = write(tmp_path / "chat.jsonl", gecforge.export(folder, "chat", "train", **options))
    rows = write(tmp_path / "rows.jsonl", gecforge.export(folder, "jsonl", "train"))
    scores = gecforge.score(chat, folder, split="train")
    assert is_perfect(scores) and set(scores.answers) == {"explanations"} & set(options)
    assert gecforge.score(chat, chat).signature == gecforge.score(chat, rows).signature


@pytest.mark.parametrize("form", ["chat", "jsonl"])
@pytest.mark.parametrize("metric", METRICS)
def test_the_golds_own_answer_is_not_scored_for_the_models(demo, tmp_path, form, metric):
    gold = write(tmp_path / "gold.jsonl", gecforge.export(demo, form, "train"))
    records = [json.loads(line) for line in gold.read_text().splitlines() if line][:20]
    texts = [row["text"] for row in rows_of(demo, "train")]
    gold = write(gold, [json.dumps(record | {"topic": "Báo"}) for record in records])
    assert is_perfect(gecforge.score(gold, gold, metric=metric))

    def scores(key):
        return gecforge.score(
            [each | {key: text} for each, text in zip(records, texts, strict=False)], gold, metric=metric
        )

    for key in ("output", "answer", "generation", "pred", "hypothesis", "model_output"):
        assert scores(key).total == gecforge.score(texts[:20], gold, metric=metric).total
    with pytest.raises(GecforgeError, match="may be under 'mine'"):
        scores("mine")


def test_a_models_own_messages_may_have_other_keys(gold):
    records = [each | {"model": "small"} for each in conversations([(WRONG, WRONG), *PAIRS[1:]])]
    assert gecforge.score(records, gold).total[:3] == (2, 2, 3)


@pytest.mark.parametrize("role", [{}, {"role": "assistant"}])
def test_a_refusal_without_content_leaves_its_sentence_unchanged(gold, role):
    refusal = {"choices": [{"message": role | {"content": None, "refusal": "I cannot."}}]}
    scores = gecforge.score([refusal, *(completion(target) for _, target in PAIRS[1:])], gold)
    assert scores.total[:3] == (2, 2, 3) and scores.answers == {"empty": 1}


def test_other_gold_conversations(tmp_path):
    one = write(tmp_path / "one.jsonl", map(json.dumps, conversations([(f"Sửa câu sau:\n{WRONG}", RIGHT)])))
    assert gecforge.score([RIGHT], one).total[:3] == (1, 1, 1)
    pair = {"prompt": [message("user", WRONG)], "chosen": [message("assistant", RIGHT)]}
    assert gecforge.score([RIGHT], write(tmp_path / "pair.jsonl", [json.dumps(pair)])).total[:3] == (1, 1, 1)
    array = write(tmp_path / "array.json", [json.dumps(conversations(PAIRS), indent=1)])
    assert gecforge.score([target for _, target in PAIRS], array).total[:3] == (3, 3, 3)
    with pytest.raises(GecforgeError, match=r"bad\.jsonl: line 2: no `messages`"):
        gecforge.score([RIGHT] * 2, write(tmp_path / "bad.jsonl", [json.dumps(pair), '{"text": "a"}']))


def test_the_command_prints_the_counts(tmp_path, gold):
    quoted = write(tmp_path / "quoted.jsonl", [json.dumps({"completion": f'"{target}"'}) for _, target in PAIRS])
    empty = write(tmp_path / "empty.jsonl", [json.dumps({"completion": ""})] * 4)
    printed = run("score", quoted, gold, "--compare", empty).stdout
    assert "Answers that were not a bare sentence: quotation-marks 4\n" in printed and "sentence: empty 4\n" in printed
    assert json.loads(run("score", quoted, gold, "--json").stdout)["answers"] == {"quotation-marks": 4}

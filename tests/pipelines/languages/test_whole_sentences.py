"""What the cleaning of both languages promises: wrapped lines, references, bounded work, and old releases."""

import textwrap
from importlib import import_module

import pytest
from conftest import DOCUMENTS, ZH_DOCUMENTS
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge.pipelines.languages.protocol import KEPT, language
from gecforge.pipelines.text.batch import Text

SAMPLES = {"vi": DOCUMENTS, "zh": ZH_DOCUMENTS}


def kept(lang, *documents):
    cleaned = language(lang).clean(documents)
    return cleaned.sentences.take(cleaned.reasons == KEPT).to_strings()


@pytest.mark.parametrize("lang, width", [("vi", 40), ("vi", 72), ("vi", 80), ("zh", 20), ("zh", 40)])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_wrapped_document_gives_what_it_would_unwrapped(lang, width, newline):
    paragraphs = SAMPLES[lang][:12]
    wrapped = "\n\n".join(textwrap.fill(paragraph, width) for paragraph in paragraphs)
    assert kept(lang, wrapped.replace("\n", newline)) == kept(lang, *paragraphs)


@given(st.sampled_from(["vi", "zh"]), st.integers(0, 20), st.integers(35, 100), st.sampled_from(["\n", "\n\n"]))
def test_wrapping_never_makes_half_a_sentence(lang, first, width, gap):
    paragraphs = SAMPLES[lang][first : first + 2]
    wrapped = gap.join(textwrap.fill(paragraph, width // 2 if lang == "zh" else width) for paragraph in paragraphs)
    assert set(kept(lang, wrapped)) <= set(kept(lang, *paragraphs))


def test_a_number_that_wrapping_cut_is_joined_without_a_space():
    sentences = ["今天来了很多人。", "比赛吸引了来自全国的1100名运动员。", "大家都很高兴。"]
    text = "".join(sentences)
    assert kept("zh", f"{text[:20]}\n{text[20:]}") == sentences


@pytest.mark.parametrize(
    "lang, document, sentences",
    [
        ("vi", "Ngôi đình được sửa lại dưới thời vua\nTự Đức và còn giữ nhiều bia đá.", []),
        ("vi", "Trời mưa to. Chúng tôi ghé nhà ông\nNam và ngồi chờ ở đó.", ["Trời mưa to."]),
        ("vi", "Giá lúa tăng mạnh\nNông dân trong tỉnh rất vui.", ["Nông dân trong tỉnh rất vui."]),
        ("vi", "Gió đưa cành trúc la đà bên ao\nTiếng chuông vọng lại từ xa bên đồi\nĐêm nay trăng sáng.", []),
        ("zh", "我们昨天下午在学校门口遇到了一位\n多年没有见面的老朋友。", []),
        ("zh", "因为下雨，\n我们没有去公园。\n大家在家里看书。", ["大家在家里看书。"]),
        ("zh", "小镇的历史\n小镇有一座很老的石桥。", ["小镇有一座很老的石桥。"]),
    ],
)
def test_a_line_that_may_go_on_from_the_one_before_is_dropped(lang, document, sentences):
    assert kept(lang, document) == sentences


@pytest.mark.parametrize(
    "lang, heading",
    [
        *(("vi", heading) for heading in ("== Tham khảo ==", "## Ghi chú và tham khảo", "Liên kết ngoài.")),
        *(("zh", heading) for heading in ("== 參考文獻 ==", "==注释与参考资料==", "## 外部連結", "参考资料：")),
    ],
)
def test_a_list_of_references_ends_at_the_next_heading_or_with_its_document(lang, heading):
    first, second, source = kept(lang, *SAMPLES[lang])[:3]
    references = f"{heading}\n{source}"
    assert kept(lang, f"{first}\n{references}\n== A ==\n{second}") == [first, second]
    assert kept(lang, f"{first}\n{references}", second) == [first, second]


@pytest.mark.parametrize("lang, heading", [("vi", "Tham khảo"), ("zh", "参考文献")])
def test_a_lower_heading_does_not_end_the_references(lang, heading):
    assert kept(lang, f"== {heading} ==\n=== A ===\n{SAMPLES[lang][0]}") == []


RUNS = [
    *("\u0301\u0323", ")", "(", ". ", ".", "A. ", "a_", "_", "- ", '"', "a.", "1.", "1-", "http:", "&amp;", "\n", " "),
    *("Tham khảo\n", "ab cd ef gh ik lm no pq\n", "。", "“", "，", "好", "好.", "著", "說著", "参考文献\n", "說\u2060"),
]


@pytest.mark.parametrize("lang", ["vi", "zh"])
def test_long_runs_of_anything_finish(lang):
    """Work that grew with the square of a run would take minutes here."""
    for run in RUNS:
        text = "a" + run * (300_000 // len(run) if run[0] in "\u0301)(." else 20_000)
        assert kept(lang, text) == [], run
        assert language(lang).tokenize(Text.of([text])).spans.size


def test_tagging_long_runs_finishes():
    words = gecforge.tag(["x" + "\u0301\u0323" * 150_000, ")" * 300_000, "nhà " * 50_000])
    assert [len(sentence) > 0 for sentence in words] == [True] * 3


@pytest.mark.parametrize(
    "lang, document, sentences",
    [
        ("vi", "Cam có vitamin C. Trẻ em nên ăn.", ["Cam có vitamin C. Trẻ em nên ăn."]),
        ("vi", "Hôm qua có TTND. Lê Nam tới.", ["Hôm qua có TTND.", "Lê Nam tới."]),
        ("zh", "陈乾明来了。她笑著說.好的。", ["陈干明来了。", "她笑著说.好的。"]),
    ],
)
def test_the_sentences_of_format_1_can_still_be_made(lang, document, sentences):
    cleaning = import_module(f"gecforge.pipelines.languages.{lang}.cleaning.documents")
    assert cleaning.format_1_sentences([document])[1].to_strings() == sentences
    assert cleaning.sentences_of([document])[1].to_strings() == cleaning.clean([document]).sentences.to_strings()

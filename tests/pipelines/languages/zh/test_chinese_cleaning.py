import pytest
from conftest import ZH_SENTENCES
from hypothesis import given
from hypothesis import strategies as st

from gecforge.pipelines.languages.zh.cleaning.documents import clean
from gecforge.pipelines.languages.zh.cleaning.filters import REASONS
from gecforge.pipelines.languages.zh.cleaning.normalise import normalise
from gecforge.schemas.documents import HOLE

LONG = "，".join(sentence.rstrip("。") for sentence in ZH_SENTENCES[:6]) + "。"


def judged(document, longest=200):
    found = clean([document], longest)
    return [(text, REASONS[at]) for text, at in zip(found.sentences.to_strings(), found.reasons, strict=True)]


@pytest.mark.parametrize(
    "document, sentences",
    [
        ("今天下雨了。我们不去公园了！", ["今天下雨了。", "我们不去公园了！"]),
        ("他说：“我明天来。你等我吧。”大家都很高兴。", ["他说：“我明天来。你等我吧。”", "大家都很高兴。"]),
        ("我读了《你好吗？》这本书。", ["我读了《你好吗？》这本书。"]),
        ("你今天好吗?我 很 好,谢谢你!", ["你今天好吗？", "我很好，谢谢你！"]),
        ("乾隆年间有3,500户人家。", ["乾隆年间有3,500户人家。"]),
        ("大家都认为，这种行为，是不对的。", ["大家都认为，这种行为，是不对的。"]),
        ("他的姪子遇事總是沈著應對。", ["他的侄子遇事总是沉着应对。"]),
        # ASCII stops
        ("外面下雨了.我们回家吧.", ["外面下雨了。", "我们回家吧。"]),
        ("外面下雨了．我们回家吧．", ["外面下雨了。", "我们回家吧。"]),
        ("外面下雨了. 我们回家吧。", ["外面下雨了。", "我们回家吧。"]),
        ("这本书卖3.5元.今年的销量增长了20%.", ["这本书卖3.5元。", "今年的销量增长了20%。"]),
        ("请打开文件.txt看一看.", ["请打开文件.txt看一看。"]),
    ],
)
def test_sentences(document, sentences):
    assert judged(document) == [(sentence, "kept") for sentence in sentences]


@pytest.mark.parametrize(
    "document, sentences",
    [
        ("這個軟體的價格是１２０元。", ["这个软体的价格是１２０元。"]),
        ("他望著窗外，想著一位著名的詩人。", ["他望着窗外，想着一位著名的诗人。"]),
        ("這部著作的影響很顯著。", ["这部著作的影响很显著。"]),
        ("乾隆年間的氣候很乾燥。", ["乾隆年间的气候很干燥。"]),
        ("妳知道牠在吃甚麼嗎？", ["你知道它在吃什么吗？"]),
        ("他找了一個藉口，屋裡一片狼藉。", ["他找了一个借口，屋里一片狼藉。"]),
        ("我們先去買東西。以後再回家吧。", ["我们先去买东西。", "以后再回家吧。"]),
        ("李乾生是这里的老师。他喜欢读歷史书。", ["李乾生是这里的老师。", "他喜欢读历史书。"]),
    ],
)
def test_conversion_is_exact(document, sentences):
    assert judged(document) == [(sentence, "kept") for sentence in sentences]


@pytest.mark.parametrize(
    "line, reason",
    [
        ("历史沿革与现状", "heading"),
        ("== 历史沿革 ==", "heading"),
        ("This is an English sentence.", "foreign"),
        ("今日は天気がいいですね。", "foreign"),
        ("这座桥（）很长很长。", "fragment"),
        ("他们走过了这座桥，", "fragment"),
        ("价格是一百★元整。", "special-character"),
        ("哈哈哈哈哈哈哈。", "repeated-characters"),
        ("李乾生是我們的老師。", "mixed-script"),
        ("他捧著書走進了教室。", "mixed-script"),
        ("这个龍字写得很好看。", "mixed-script"),
        ("孩子们唱著歌回家了。", "mixed-script"),
        ("牠们住在南方的森林里。", "mixed-script"),
        ("这座山的海拔约为，山顶常年有雪。", "lost-words"),
        ("这条河全长公里，流过三个省。", "lost-words"),
        ("车站于启用，每天有很多乘客。", "lost-words"),
        ("该村位于县城以北处。", "lost-words"),
        ("牆上掛著名人的畫像。", "mixed-script"),
        ("该校创办于，是一所中学。", "lost-words"),
        ("这种鱼体长可达，生活在海里。", "lost-words"),
        ("终于，我们到了山顶。", "kept"),
        ("这家公司成立于。", "lost-words"),
        ("他去过法国、、德国和日本。", "lost-words"),
        ("（三）加强学校的安全教育。", "list-item"),
        ("——我们要互相帮助。", "list-item"),
        ("我喜欢读马克.吐温的小说.", "punctuation"),
        ("外面下雨了.我们回家吧。", "punctuation"),
        ("他们昨天都回家了。。", "punctuation"),
    ],
)
def test_drops(line, reason):
    assert [found for _, found in judged(line)] == [reason]


@pytest.mark.parametrize("long", [LONG, f"他说：“{LONG}”", f"大家喊着“加油！”的时候{LONG}"])
def test_a_long_sentence_stays_whole_on_both_sides_of_the_limit(long):
    assert len(long) > 80
    assert judged(long + "今天下雨了。", len(long)) == [(long, "kept"), ("今天下雨了。", "kept")]
    assert judged(long + "今天下雨了。", len(long) - 1) == [(long, "too-long"), ("今天下雨了。", "kept")]


@pytest.mark.parametrize(
    "text, reason",
    [
        (LONG.replace("，", "；"), "list-item"),
        (f"主要是：{LONG}", "list-item"),
        ("他来了，" * 10 + LONG, "unclear-boundary"),
        ("他来了；她也来了；老师没有来；大家都很着急。", "kept"),
    ],
)
def test_only_a_long_sentence_is_dropped_on_weak_signs(text, reason):
    assert judged(text) == [(text, reason)]


def test_a_long_speech_is_cut_into_its_sentences():
    kept = [text for text, reason in judged(f"他说：“{''.join(ZH_SENTENCES[:6])}”") if reason == "kept"]
    assert kept == ZH_SENTENCES[:6]


def test_a_bracket_that_never_closes_spoils_only_what_is_near():
    assert judged(f"他（来了。{''.join(ZH_SENTENCES[:12])}")[-4:] == [(text, "kept") for text in ZH_SENTENCES[8:12]]


def test_no_clause_of_an_endless_sentence_passes_for_a_sentence():
    endless = (LONG[:-1] + "，") * 25 + LONG
    *clauses, last = judged(endless + "今天下雨了。", 1000)
    assert "".join(text for text, _ in clauses) == endless and len(clauses) > 2
    assert all(reason == "too-long" for _, reason in clauses)
    assert last == ("今天下雨了。", "kept")


def test_the_lines_of_a_pair_are_converted_alike_and_doubt_is_a_hole():
    pairs = ["她以後在走。\n她以後再走嗎?", "李乾生來了。"]
    assert normalise(pairs).to_strings() == ["她以后在走。\n她以后再走吗?", f"李乾{HOLE}生来了。"]


@given(st.text("好的。，“”（）《：！ \n…a1.著說乾=\u2060", max_size=300))
def test_splitting_loses_only_spaces_and_unpaired_quotes(document):
    found = clean([document])
    kept = "".join(found.sentences.to_strings())
    assert [c for c in kept if c not in "“” "] == [c for c in found.documents.to_strings()[0] if c not in "“” \n"]

"""Errors go only into prose of the recipe's language."""

import pytest
from conftest import SENTENCES, ZH_SENTENCES
from hypothesis import given, settings
from hypothesis import strategies as st

from gecforge import Corruptor, GecforgeError
from gecforge.pipelines.generators.prose import NotProse
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.generators.trying import Trial
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.code_spans import code_spans

EPOCHS = 60

# A sentence, with what must stay as it is between ⟦ and ⟧.
CHINESE = [
    "请访问 ⟦https://example.org/中文文档/安装说明⟧ 查看第一章的安装步骤。",
    "详细内容请参考⟦https://zh.example.org/wiki/2008年的经济发展?主题=历史问题⟧，我们已经更新了。",
    "如果有问题，请联系⟦客户服务@例子公司.中国⟧，我们会尽快回复。",
    "我们已经准备好了，⟦年度工作报告（最终版本）.docx⟧里面有详细的说明。",
    "配置文件保存在⟦/home/用户/我的文档/系统设置⟧，请不要随便修改。",
    "请打开⟦C:\\用户\\我的文档\\会议记录.txt⟧查看昨天会议的内容。",
    "尊敬的⟦{用户的名字}⟧，您的订单⟦%(订单号码)s⟧已经发货了。",
    '点击⟦<a href="/帮助" title="这是一个很重要的问题">⟧这里⟦</a>⟧可以查看详细的说明。',
    '运行⟦`打印("我对音乐很感兴趣")`⟧以后就可以看到结果了。',
    "我们可以用公式⟦$速度 = 距离 / 时间$⟧来计算这个问题。",
    "请阅读[使用说明⟦](文档/快速开始的方法.md)⟧以后再开始安装。",
    "他在会议上用日语说：“⟦私は東京大学で経済学を勉強しています⟧”，大家都觉得他说得非常好，于是热烈地鼓掌，会议的气氛也变得轻松起来了。",
    "俄军昨天对⟦库皮扬斯克⟧附近的阵地发动了进攻。",
    "总统⟦泽连斯基⟧昨天会见了来访的客人。",
    "记者在⟦恰索夫亚尔⟧采访了市长⟦博鲁阿尔特⟧，了解当地的情况。",
    "昨天⟦岸田文雄⟧和⟦高市早苗⟧来到我们的学校参观。",
    "昨天⟦山本太郎⟧和⟦买买提⟧来到我们的学校参观。",
    "我们都觉得⟦小泉进次郎⟧没有读过⟦村上春树⟧的小说。",
    "请你打开⟦例子.中国/新闻⟧，然后再看一下这个问题。",
    "我们的网站是⟦北京大学.公司⟧，欢迎大家提出意见。",
    "请把⟦桌子/椅子/柜子⟧都搬到外面去。",
    "⟦学生/老师/家长⟧都来参加会议。",
    "我们已经把照片保存在⟦/数据/项目/会议记录⟧里面了。",
]
TRADITIONAL = [
    "請訪問 ⟦https://example.org/中文文檔/安裝說明⟧ 查看這個問題的說明。",
    "尊敬的⟦{用戶的名字}⟧，您從⟦庫皮揚斯克⟧訂購的東西已經發貨了。",
]
VIETNAMESE = [
    "Bạn có thể xem hướng dẫn tại ⟦https://example.vn/tài-liệu?mục=cài+đặt,và,sử,dụng⟧ trước khi cài đặt chương trình.",
    "Xin chào ⟦{tên của người đã đặt hàng}⟧, đơn hàng của bạn đã được gửi đi.",
    'Hãy bấm vào ⟦<a title="nếu bạn muốn biết thêm thì hãy đọc trang này của chúng tôi">⟧ đây để xem hướng dẫn.',
    "Chạy lệnh ⟦`in ra một dòng chữ, rồi dừng lại ở cuối của trang này`⟧ để kiểm tra kết quả.",
    "Ông nói ⟦I think that you are right, but we can not go on⟧ rồi bỏ đi ngay lập tức khỏi phòng họp.",
    "Bạn có ⟦%(số tin mới)d⟧ tin nhắn chưa đọc trong hộp thư của mình.",
    "Tệp được lưu ở ⟦C:\\Tài liệu\\báo cáo tài chính của năm nay.docx⟧ trên máy của bạn.",
    'Ông ấy nói với chúng tôi rằng mọi người đều đã biết câu này: ⟦"To be, or not to be, that is the question"⟧.',
    "Hôm nay trời rất đẹp nên chúng tôi đi dạo ở công viên. ⟦However, my son ran to the van, and sat in it.⟧",
    "Anh ấy nói rằng ⟦the man in the van ran to me⟧ rồi bỏ đi ra ngoài.",
    "Cô ấy hát câu ⟦you can go on, my son⟧ rồi cúi đầu chào khán giả.",
    "Hôm qua ông Ludwig⟦ van ⟧Beethoven và ông Leonardo⟦ da ⟧Vinci đã đến thăm nhà máy.",
    "Hôm qua ông Mô-ha-mét⟦ bin ⟧Xan-man đã xem tranh của họa sĩ ⟦van ⟧Gogh.",
    "Bạn hãy xem tại ⟦D:\\Ảnh cưới\\năm nay⟧ để biết thêm chi tiết.",
    "Chúng tôi đã chép ảnh vào ⟦/home/an/tài liệu/bản nháp mới⟧ từ tuần trước.",
    "Bạn hãy xem tại ⟦%TÊN KHÁCH%⟧ và ⟦%số đơn hàng%⟧ để biết thêm chi tiết.",
    "Bạn hãy xem tại ⟦SELECT ten, tuoi FROM hoc_sinh⟧ để biết thêm chi tiết.",
    "Bạn hãy chạy lệnh ⟦DELETE FROM lop WHERE ma IS NULL⟧ để xóa các dòng thừa.",
]
FOREIGN = {
    "zh": [
        "私は毎日図書館で日本語を勉強しています。",
        "東京都知事選挙の結果発表。",
        "経済産業省発表",
        "大韓民國의 主權은 國民에게 있다.",
        "He said 你好 to me, and then he left the room.",
        'print("我对音乐很感兴趣")',
    ],
    "vi": [
        "She lives in Đà Nẵng, in a van.",
        "Tu vas à la gare, là, ce soir.",
        "Sí, mi mamá no va a la casa.",
        "Errore: non è specificata la destinazione.",
        "Thank you, Nguyễn Văn An.",
        "Ele só dá a mão.",
        "Não há mão de obra lá, só você.",
        "Là, tu es là.",
        "Elle va là, à pied.",
    ],
}


def plain(marked: str) -> str:
    return marked.replace("⟦", "").replace("⟧", "")


def parts(marked: str) -> list[str]:
    return [piece.partition("⟧")[0] for piece in marked.split("⟦")[1:]]


def variants(lang: str, recipe: str, sentences: list[str]) -> list[tuple[str, ...]]:
    corrupt = Corruptor(recipe=load_recipe(recipe, lang, clean=0))
    return list(zip(*(corrupt(sentences, epoch)["text"].to_pylist() for epoch in range(EPOCHS)), strict=True))


@pytest.mark.parametrize(
    ("lang", "recipe", "sentences"),
    [
        ("zh", "default", CHINESE + TRADITIONAL),
        ("zh", "spelling", CHINESE + TRADITIONAL),
        ("vi", "default", VIETNAMESE),
        ("vi", "spelling", VIETNAMESE),
    ],
)
def test_errors_go_around_addresses_code_and_names(lang, recipe, sentences):
    for marked, texts in zip(sentences, variants(lang, recipe, list(map(plain, sentences))), strict=True):
        assert [text for text in texts if not all(part in text for part in parts(marked))] == []
        assert sum(text != plain(marked) for text in texts) > EPOCHS / 2, marked


@pytest.mark.parametrize("lang", FOREIGN)
@pytest.mark.parametrize("recipe", ["default", "spelling"])
def test_a_line_in_another_language_gets_no_error(lang, recipe):
    assert list(map(set, variants(lang, recipe, FOREIGN[lang]))) == [{line} for line in FOREIGN[lang]]


@pytest.mark.parametrize(
    "sentence",
    ["Bà là ai?", "Mary có hai con mèo.", "Tôi cho em hai con dao to.", "Lúa tăng 5% và ngô tăng 7% một năm."],
)
def test_vietnamese_that_looks_a_little_foreign_is_prose(sentence):
    batch = language("vi").analyse(Text.of([sentence]))
    assert NotProse(Text.of([sentence]), batch).tokens.size == 0


def test_the_command_refuses_one_short_line_of_portuguese():
    trial = Trial(lang=None, recipe="spelling", seed=0, dictionary=None, rule=None, generators=[])
    for epoch in range(5):
        trial.rows(["Ele só dá a mão."], epoch)
    with pytest.raises(GecforgeError, match="not Vietnamese or Chinese"):
        trial.remarks()


def test_no_verb_is_doubled():
    recipe = load_recipe("default", "zh", clean=0, types={"redundant": 1.0}, rules={"doubled": 1.0})
    corrupt = Corruptor(recipe=recipe)
    sentences = ["请老师指导学生体验生活。", "大家布置教室，想象未来。"]
    texts = " ".join(text for epoch in range(EPOCHS) for text in corrupt(sentences, epoch)["text"].to_pylist())
    assert "学生学生" in texts
    assert [verb for verb in ("指导", "体验", "布置", "想象") if verb * 2 in texts] == []


def test_nothing_is_added_or_lost_where_an_address_ends():
    [texts] = variants("zh", "default", ["他的主页是https://example.org/主页，我们都觉得很有意思。"])
    assert all("是https://example.org/主页，" in text for text in texts)


def test_a_users_own_confusion_stays_out_of_a_field():
    recipe = load_recipe("default", "zh", clean=0, rules={}, confusions=[{"right": "用户", "wrong": "拥护"}])
    rows = Corruptor(recipe=recipe)(["欢迎{用户}回来。", "欢迎新的用户回来。"])
    assert rows["text"].to_pylist() == ["欢迎{用户}回来。", "欢迎新的拥护回来。"]


def test_a_generator_may_change_only_the_prose():
    def mistype(sentences, seeds):
        return [sentence.replace("文档", "文当") for sentence in sentences]

    recipe = load_recipe("default", "zh", clean=0, generators={"mistype": 1.0})
    sentences = ["请访问 https://example.org/文档 了解情况。", "请阅读这份文档，了解情况。"]
    rows = Corruptor(recipe=recipe, generators={"mistype": mistype})(sentences)
    assert rows["text"].to_pylist() == [sentences[0], "请阅读这份文当，了解情况。"]


@pytest.mark.slow
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.permutations([*map(plain, CHINESE), *FOREIGN["zh"], "他的主页是https://example.org/主页", "我们都很高兴"]))
def test_what_is_protected_does_not_depend_on_the_neighbouring_rows(sentences):
    corrupt = Corruptor("zh")
    assert corrupt(sentences)["text"].to_pylist() == [corrupt([line])["text"][0].as_py() for line in sentences]


@pytest.mark.parametrize(
    "sentence",
    [
        "Ngày 2/9, giá gạo ở TP.HCM tăng 5%, lên 20.000 đồng/kg.",
        "今年GDP增长5.2%，价格是30元/公斤（含税），3<5。",
        "1.首先要了解情况；2.其次要解决问题。",
    ],
)
def test_the_signs_of_ordinary_prose_are_no_code(sentence):
    assert code_spans(Text.of([sentence])).size == 0


@pytest.mark.parametrize(
    "lang, sentences, opener, closer",
    [("zh", ZH_SENTENCES, "```python", "```"), ("vi", SENTENCES, "<script>", "</script>")],
    ids=["fence", "script"],
)
def test_corrupt_follows_a_block_of_code_from_line_to_line(lang, sentences, opener, closer):
    lines = [*sentences[:10], opener, *sentences[10:20], closer, *sentences[20:30]]
    trial = Trial(lang=lang, recipe="spelling", seed=0, dictionary=None, rule=None, generators=[])
    parts = [lines[:13], lines[13:15], lines[15:]]
    rows = [row for part in parts for row in trial.rows(part, 0).to_pylist()]
    alone = Corruptor(lang, "spelling")(lines).to_pylist()
    assert [row["text"] for row in rows[10:22]] == lines[10:22] != [row["text"] for row in alone[10:22]]
    assert rows[:10] + rows[22:] == alone[:10] + alone[22:]

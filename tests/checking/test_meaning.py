"""No applied edit changes a negation, a name or a cited spelling, or one accepted spelling to another."""

import re
import unicodedata
from dataclasses import dataclass

import pytest
from hypothesis import example as known_case
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import Replacing

from gecforge.checking.choices import Choices
from gecforge.checking.proofreader import Proofreader
from gecforge.checking.proposals import Fix, Proposal
from gecforge.pipelines.languages.checking import Change, Verdict, checking_of

_EDIT = re.compile(r"\[([^>\]]*)>([^\]]*)\]")


@dataclass(frozen=True)
class Proposing(Replacing):
    """Its one rule is a range of the text and its replacements, the likeliest first."""

    is_safe: bool | None = None

    def propose(self, prepared):
        start, end, replacements = self.rules
        number = max(at for at, (base, _) in enumerate(prepared) if base <= start)
        fixes = [Fix(start, end, replacement, 0.9 / 10**rank) for rank, replacement in enumerate(replacements)]
        return [Proposal(number, start, end, checking_of(self.lang).SPELLING_TYPE, 0.9, fixes, is_safe=self.is_safe)]


def findings_of(example, lang="vi", **options):
    """An example has `[typed>fix|other fix]` in it. With `?` for its fix, the mark has no suggestion."""
    edit = _EDIT.search(example)
    rule = edit.start(), edit.start() + len(edit[1]), [] if edit[2] == "?" else edit[2].split("|")
    [findings] = Proofreader(Proposing(rule, lang, **options), choices=Choices(plain_rules=False))(
        _EDIT.sub(r"\1", example)
    )
    return findings


def outcome_of(example, lang="vi", **options):
    findings = findings_of(example, lang, **options)
    return "dropped" if not findings else "applied" if findings[0].is_safe else "shown"


def cases(**by_outcome):
    return [(line.strip(), outcome) for outcome, lines in by_outcome.items() for line in lines.strip().splitlines()]


VIETNAMESE = cases(
    dropped="""
        Bác sĩ nói là [không >]cần mổ.
        Bác sĩ nói là [cần>không cần] mổ.
        Khách hàng [không >]hài lòng về việc đó.
        Họ kinh doanh [bất >]hợp pháp đã lâu.
        Tòa tuyên anh ấy [vô >]tội hôm qua.
        Thủ môn Bùi Tiến [Dụng>Dũng] đã ra sân.
        Phùng Xuân [Nhạ>Nha] đã phát biểu.
        Theo ông [Dụng>Dũng], việc đó rất khó.
        Theo ông [Dụng>dụng], việc đó rất khó.
        Theo ông [Dụng>?], việc đó rất khó.
        Ông Lê Văn Dụng là thợ mộc. [Dụng>Dũng] làm nghề đã lâu.
        [Song>Ông] Joong Ki đã đến Việt Nam.
        [Jung>Ông] Hae In đã đến Việt Nam.
        Nhà máy dùng khí [LNG>LONG] để phát điện.
        Nhà máy dùng khí [LNG>lng] để phát điện.
        Họ sống ở xã Tân [Lạp>Lạc] từ lâu.
        Họ trồng cà phê ở Krông [Pắk>Bắc] từ lâu.
        Cô ấy làm ở [Sacombank>Sacom bank] từ lâu.
        Tôi gặp Ninh Dương[>,] Lan Ngọc ở đó.
        Tôi gặp bé Linh [Linh >]ở trường.
        Ông Park Hang-[seo>sẽ] đã đến sân.
        Anh ta bị bắt về tội [Trộm>trộm] cắp tài sản.
        Họ gặp chủ tịch Trung Quốc[>,] Tập Cận Bình.
        CẦU THỦ BÙI TIẾN [DỤNG>DŨNG] GHI BÀN
        Nhiều người viết "[sử>xử] lý" là sai.
        Phải dùng từ "xán lạn" chứ không phải "[sáng>xán] lạn".
        Chữ “[dành>giành]” có hai nghĩa.
        Câu “Chúng tôi sẽ [sử>xử] lý việc này ngay” sai chính tả.
        Học sinh hay viết nhầm xử lý thành [sử>xử] lý.
        Em thích học môn địa [lí>lý] nhất.
        Họ muốn [hoà>hòa] giải với nhau.
        Nhà tôi có [bẩy>bảy] người.
        Chúng tôi [bảo đảm>đảm bảo] việc đó.
        Anh ấy mua [ôtô>ô tô] mới.
    """,
    shown="""
        Việc đó không [không >]được làm.
        Bác sĩ nói là [không>chưa] cần mổ.
        Anh ấy [không phải>phải không] đi làm.
        Cái bể này [chưa>chứa] nước.
        Có [chăng>chẳng] chỉ là lời đồn.
        Họ lập hóa đơn [khống>không] để lấy tiền.
        Kết quả [khôg>khó] thấy gì lạ.
        Tôi gặp anh [Ngyễn>Nguyễn] Văn Ba ở đó.
        Họ sống ở tỉnh Bắc [Giảng>Giang] từ lâu.
        [Nga>Ngay] lập tức đáp trả.
        [Dụng>Dũng] ghi bàn ở phút cuối.
    """,
    applied="""
        Kết quả [khong>không] thấy gì lạ.
        Kết quả [khôg>không] thấy gì lạ.
        Tôi [chưaa>chưa] làm xong việc.
        Tôi muốn đi [nhưngkhông>nhưng không] được.
        Cô ấy làm ở hãng hàng [khống>không] quốc gia.
        Cô ấy [vô cùng >]rất vui vì việc đó.
        Chi [phi>phí] của việc này rất cao.
        Đó là điều [bát>bất] ngờ với tôi.
        Tôi không [thây>thấy] gì lạ.
        Tôi sống ở Hà [Nôị>Nội] từ nhỏ.
        Tôi sống ở Việt [Nma>Nam] từ nhỏ.
        Tôi sống ở [VIệt>Việt] Nam từ nhỏ.
        Tôi sống ở [hà nội>Hà Nội] từ nhỏ.
        Tôi gặp anh [NguyễnVăn>Nguyễn Văn] Ba ở đó.
        Họ họp tại Hà Nội [tại Hà Nội >]hôm qua.
        Đó là ý của [Hôi>Hội] đồng nhân dân.
        Ông ấy điều khiển [Các>các] cầu thủ trẻ.
        Đó là ý của Bộ [Ngoai>Ngoại] giao.
        Tôi đã đến Hà Nội[>,] Hải Phòng và Huế.
        NHÀ MÁY SẢN [SUẤT>XUẤT] GIẤY
        Nhà Máy Sản [Suất>Xuất] Giấy Mới
        [Nhưng>Những] người đó đã về.
        [Tai>Tại] Hà Nội, trời đang mưa.
        Ông nói: "Chúng tôi sẽ [sử>xử] lý việc này ngay".
        Ông ấy hứa sẽ "[sử>xử] lý nghiêm" việc này.
        Từ "xán lạn" [dể>dễ] bị viết sai.
        Nó [dấu>giấu] tiền trong tủ.
        Tôi kể một câu [truyện>chuyện] vui.
        Tôi có [í>ý] kiến khác.
    """,
)
CHINESE = cases(
    dropped="""
        我的同学周杰[辉>伦]今天没来上课。
        赵本[川>山]是我们村的会计。
        原告[程>成]功与被告签订了合同。
        获奖的有陈思雨、黄家[俱>驹]和林小雨。
        诸葛[量>亮]在一家软件公司上班。
        小郑和老[汪>王]一起去了车间。
        请[汪>王]老师来一下。
        保洁员杜[浦>甫]把走廊拖了两遍。
        昨天苏[式>轼]请大家喝了奶茶。
        志愿者屠[悠悠>呦呦]每周都来。
        我的鄰居周傑[輪>倫]養了一隻貓。
        “已经”不能写成“[己>已]经”。
        「[己>已]經」是常見的錯別字。
        他常把已经误写成[己>已]经。
        学而时习之，不亦[说>悦]乎？
        孔子曰：“[知>智]者乐水，仁者乐山。”
        這個計[畫>劃]還沒有開始。
        這個[介>界]面很好看。
        请输入你的[帐>账]号和密码。
        他住在[臺>台]北的學校裡。
    """,
    shown="""
        医生说[不>]需要手术。
        医生说[>不]需要手术。
        我昨天[不>没]去学校。
        公司并[未>为]用户提供服务。
        他们[不都>都不]是学生。
        这里[没>每]人知道这件事。
        我的外教叫约翰·斯[蒂>提]尔森。
        简[丹>单]昨天把车借走了。
        被告方[岸>案]经传唤拒不到庭。
        检验员管[礼>理]签了字。
        [江>讲]述坐在窗边看报。
        请安[荃>全]同学到门卫室来一趟。
        经理让费[永>用]去仓库盘点。
        商店只[为>未]成年人提供服务。
        醫生說[無>有]需手術。
    """,
    applied="""
        我们明天去公[圆>园]玩。
        这次实验终于[程>成]功了。
        我今天很高[心>兴]。
        简[丹>单]的回答让大家很满意。
        高血[唐>糖]的症状有哪些？
        黄[旗>芪]泡水的功效有哪些？
        白内[章>障]手术要多少钱？
        程[许>序]违法的，应当撤销。
        [吴>无]创产前检测要多少钱？
        月经[部>不]调应该吃什么？
        犯罪[为>未]遂可以从轻处罚。
        他说：“我[己>已]经吃过饭了。”
        我[每>没]有这本书。
        他是一个很幽[莫>默]的人。
        我今天[非常>]很高兴。
        我不[不>]知道这件事。
        我们的计[画>划]还没有开始。
        她的頭[發>髮]很長。
    """,
)


@pytest.mark.parametrize(("example", "outcome"), VIETNAMESE)
def test_vietnamese(example, outcome):
    assert outcome_of(example) == outcome
    assert outcome_of(unicodedata.normalize("NFD", example)) == outcome


@pytest.mark.parametrize(("example", "outcome"), CHINESE)
def test_chinese(example, outcome):
    assert outcome_of(example, "zh") == outcome


@pytest.mark.parametrize(
    ("example", "outcome"),
    cases(
        applied="""
            Thu mon Bui Tien [Dung>Dũng] da ra san.
            Toi [chua>chưa] lam xong viec nay.
            Cai be nay [chua>chứa] duoc nhieu nuoc.
            mình [k>không] biết đâu nhé
            mình [hông>không] biết đâu nhé
            mình [kb>không biết] đâu nhé
            cho [tui>tôi] hỏi một chút nhé
        """,
        dropped="""
            bạn có [ship>Ship] hàng cho mình không
            mình [không >]biết đâu nhé
        """,
    ),
)
def test_a_model_of_noise_still_restores_names_and_negations(example, outcome):
    assert outcome_of(example, reads_noise=True) == outcome


@pytest.mark.parametrize(("typed", "meant"), [("Kết quả [ko>cho|có]", "không"), ("[Ko>Cho]", "Không")])
def test_a_shortened_negation_is_mended_only_to_itself(typed, meant):
    [finding] = findings_of(f"{typed} thấy bệnh nhân bị ung thư.")
    assert (finding.replacement, finding.alternatives, finding.is_safe) == (meant, [], True)


def test_an_island_is_no_negation():
    assert outcome_of("Họ đi nghỉ ở [Ko>Cô] Samui hè này.") == "dropped"


def test_no_alternative_is_less_safe_than_the_fix():
    [finding] = findings_of("Nó [dùg>dùng|đừng có|dụng] máy tính cả ngày.")
    assert (finding.replacement, finding.alternatives) == ("dùng", ["dụng"])


def test_the_limits_hold_for_a_plain_rule():
    assert outcome_of('Nhiều người viết "[sử>xử] lý" là sai.', is_safe=True) == "dropped"
    assert outcome_of("Cái bể này [chưa>chứa] nước.", is_safe=True) == "shown"


_PIECES = [*'"“”.,:( \n\u0301', "không ", "ko", "Lê ", "ông ", "LNG", "Hà Nội", "lí", "1", *"不王程功說「」", "𠀀", "İ"]
_TEXTS = st.lists(st.sampled_from(_PIECES), max_size=4).map("".join)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(_TEXTS, _TEXTS, _TEXTS, _TEXTS, st.sampled_from(["vi", "zh"]), st.booleans())
@known_case("", "Z ", "đi đâu", "", "vi", False)
def test_any_change_gets_a_verdict(before, typed, after, replacement, lang, is_noisy):
    change = Change(before + typed + after, len(before), len(before + typed), replacement, before, is_noisy)
    assert change.narrowed().mended == change.mended
    assert checking_of(lang).judge(change) in Verdict


@settings(max_examples=200, derandomize=True, deadline=None)
@given(*[st.lists(st.sampled_from(["tôi", "sẽ", "đi", "không", "chưa", "đừng"]), max_size=3, unique=True)] * 2)
def test_an_allowed_change_keeps_every_negation(old, new):
    typed = " ".join(old)
    change = Change(f"Hôm nay {typed} làm.", len("Hôm nay "), len(f"Hôm nay {typed}"), " ".join(new))
    if checking_of("vi").judge(change) is Verdict.ALLOWED:
        assert re.findall("không|chưa|đừng", change.sentence) == re.findall("không|chưa|đừng", change.mended)

import unicodedata

import pytest
from conftest import LONG_SENTENCES
from hypothesis import given
from hypothesis import strategies as st

from gecforge.pipelines.languages.vi import language as vi
from gecforge.pipelines.languages.vi.cleaning.normalise import normalise


def judged(document):
    cleaned = vi.clean([document], 40)
    return list(zip(cleaned.sentences.to_strings(), (vi.DROP_REASONS[at] for at in cleaned.reasons), strict=True))


@pytest.mark.parametrize(
    "typed",
    [
        unicodedata.normalize("NFD", "Đứa bé ăn phở."),
        "Đư\u0301a be\u0301 ăn phơ\u0309.",
        "Ðứa bé ăn phở.",
        "Đứa b&eacute; &#259;n ph&amp;#7903;.",
        "\ufeffĐứa\u00a0bé  ăn\u200b ph\u00adở. ",
        "Đứа bé ăn рhở.",  # Cyrillic а and р
    ],
)
def test_one_spelling_for_each_character(typed):
    assert judged(typed) == [("Đứa bé ăn phở.", "kept")]


@pytest.mark.parametrize(
    "sentences, joint",
    [
        (["Chợ đã tan.", "Mọi người về nhà."], ""),
        (["Trời đã tạnh.", "Lan ra chợ mua rau."], " "),
        (["Chị Mai sống ở TP. Cần Thơ.", "Chị dạy toán."], " "),
        (["Anh làm việc tại TP.HCM.", "Vợ anh ở Huế."], " "),
        (["GS. Lê Văn Tám gặp ông J. Smith hôm qua.", "Họ bàn về ASP.Net và giá 2.500 đồng."], " "),
        (["Mẹ hỏi: “Con ăn chưa?”", "Tôi lắc đầu."], " "),
        (["Cam rất giàu vitamin C.", "Tuy nhiên giá khá cao."], " "),
        (["Đội ta nằm ở bảng B.", "Thái Lan cũng ở đó."], " "),
        (["Họ đã đến khám cho chị H.", "Bác sĩ nói chị vẫn khỏe."], " "),
        (["Nhà tôi ở Q. Tân Bình từ lâu.", "Hôm qua TTND. Lê Văn Nam đến chơi."], " "),
        (["KSCC. Lê Văn Nam vẽ cây cầu này.", "Nó được xây bằng vốn ODA.", "Nhật Bản cho vay khoản ấy."], " "),
    ],
)
def test_sentences(sentences, joint):
    assert judged(joint.join(sentences)) == [(sentence, "kept") for sentence in sentences]


@pytest.mark.parametrize(
    "text, reason",
    [
        ("Bản 2.1 (mới) của Windows giá 20.000đ, giảm 3,5%.", "kept"),
        ("Ông " + "đi rất xa và " * 9 + "mệt lắm rồi.", "kept"),
        ("Ông " + "đi rất xa và " * 9 + "đã mệt lắm rồi.", "too-long"),
        ("== Lịch sử hình thành ==", "heading"),
        ("Giá vàng tăng mạnh", "heading"),
        ("Sách in năm 1990, ISBN 123, tại Huế.", "reference"),
        ("Ảnh: phóng viên báo tỉnh.", "byline"),
        ("Nguyễn Văn Nam", "byline"),
        ("The children walked to school together.", "foreign"),
        ("今天天气很好。", "foreign"),
        ("Hom nay toi khong di hoc duoc.", "no-accents"),
        ("Diện tích là \\pi r^2 theo công thức.", "special-character"),
        ("và sau đó họ về nhà.", "fragment"),
        ("Thành phố ( ) nằm ở phía bắc.", "fragment"),
        ("Đi đi đi đi đi đi.", "repeated-syllables"),
        ("Tôi học ở trường đaị học.", "misspelled"),
        ("Họ đang tăng cuờng kiểm tra.", "misspelled"),
        ("Đây là nhà của của tôi.", "extra-word"),
        ("Xã có diện tích km², nằm ven sông.", "lost-words"),
        ("Ngôi trường được thành lập vào năm, gần bờ sông.", "lost-words"),
        ("Con sông dài khoảng và chảy qua ba tỉnh.", "lost-words"),
        ("Ông sinh ngày tại một làng nhỏ.", "lost-words"),
        ("Dân số của huyện này là .", "lost-words"),
        ("Một là, chúng ta cần đi sớm.", "kept"),
        ("Công an đã mời ông T. Hùng không đến.", "unclear-boundary"),
        ("Hôm qua, KSCC. Lê Văn Nam đã đến đây.", "unclear-boundary"),
        ("Khí hậu: nóng và ẩm quanh năm.", "list-item"),
        ("1945 – Chiến tranh kết thúc ở châu Âu.", "list-item"),
        ("Tân Lập (dân số 12.000).", "list-item"),
        ("Mẹ tôi nói: con phải đi ngủ sớm.", "kept"),
        ("Ông nói: “Chúng tôi sẽ về sớm.", "punctuation"),
        ("Chúng tôi sẽ về sớm”.", "punctuation"),
        ("Chúng tôi sẽ về sớm..", "punctuation"),
        ("Trời mưa,chúng tôi ở nhà.", "punctuation"),
        ("Trời mưa , chúng tôi ở nhà.", "punctuation"),
        ("Trời mưa to. chúng tôi ở nhà.", "punctuation"),
        ("Hãy đặt tên biến là do_an nhé.", "special-character"),
    ],
)
def test_reasons(text, reason):
    assert [found for _, found in judged(text)] == [reason]


@pytest.mark.parametrize(
    "segmented, sentence",
    [
        ("Sinh_viên Hà_Nội rất chăm_chỉ.", "Sinh viên Hà Nội rất chăm chỉ."),
        ("Ông Barack_Obama tham_gia cuộc họp .", "Ông Barack Obama tham gia cuộc họp."),
        ("Chúng_tôi mua bàn_ghế , sách_vở .", "Chúng tôi mua bàn ghế, sách vở."),
        ('Họ ( cả hai ) gọi đó là " lộc trời " , phải không ?', 'Họ (cả hai) gọi đó là "lộc trời", phải không?'),
    ],
)
def test_what_a_tokeniser_wrote_is_undone(segmented, sentence):
    assert judged(segmented) == [(sentence, "kept")]


def test_a_reference_list_ends_at_the_next_heading():
    document = "== Tham khảo ==\nSách này viết về sông Hồng.\n== Địa lý ==\nSông chảy qua ba tỉnh."
    assert [reason for _, reason in judged(document)] == ["heading", "reference", "heading", "kept"]


def test_templates_ignore_names_numbers_and_accepted_spellings():
    stubs = [
        "Xã An Hòa có 120 hộ làm thủy lợi.",
        "Xã Tân Lập Đông có 3.400 hộ làm thuỷ lợi.",
        "Xã An có 120 hộ làm muối.",
    ]
    first, second, other = vi.clean(stubs).templates
    assert first == second != other


@given(st.lists(st.text() | st.text('Aà đ.!?"(=\n-T\u0301_,:“1'), max_size=4))
def test_cleaning_any_text_keeps_sentences_inside_their_documents(documents):
    cleaned = vi.clean(documents)
    normalised = cleaned.documents.to_strings()
    for sentence, owner in zip(cleaned.sentences.to_strings(), cleaned.owners, strict=True):
        assert sentence.replace(" ", "") in normalised[owner].replace(" ", "")
    assert normalise([unicodedata.normalize("NFD", text) for text in documents]).to_strings() == normalised


@pytest.mark.parametrize(
    "ending, reason",
    [
        (" vào ngày 21-4 Hôm qua trời mưa.", "unclear-boundary"),
        (" từ năm 1948 Mục tiêu vẫn còn xa.", "unclear-boundary"),
        (" theo lời cô giáo đã nói: Trường học sẽ mở lại.", "list-item"),
        (" nhờ một ứng dựng mới.", "misspelled"),
        (" trong ngày 22- 1.", "punctuation"),
        (" một trong điểm cao nhất.", "lost-words"),
        (" cho dân do vậy họ về muộn.", "unclear-boundary"),
        (" cho dân và do vậy họ về muộn.", "kept"),
        (" một trong những điểm cao nhất.", "kept"),
        (" nhờ một ứng dụng mới.", "kept"),
        (" bằng chuyến bay sớm của Không quân.", "kept"),
    ],
)
def test_only_a_long_sentence_is_dropped_on_weak_signs(ending, reason):
    cleaned = vi.clean([LONG_SENTENCES["vi"][:-1] + ending, "Họ mang nước đến" + ending])
    assert [vi.DROP_REASONS[at] for at in cleaned.reasons] == [reason, "kept"]

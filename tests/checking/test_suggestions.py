"""What lies between a model and the user, with a model whose marks and suggestions are written out here."""

import dataclasses
import json
import pickle
import unicodedata

import numpy as np
import pytest
import torch
from conftest import write

import gecforge
from gecforge import GecforgeError
from gecforge.checking.proposals import Fix
from gecforge.cli import checking as commands
from gecforge.modeling import loading
from gecforge.modeling.networks.protocol import Model
from gecforge.modeling.networks.tokens.model import Judged
from gecforge.modeling.networks.tokens.proposing import TokenProposer
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.languages.vi.language import TYPES
from gecforge.schemas.detector import DetectorCard, DetectorConfig
from gecforge.schemas.rows import label_names

LABELS = label_names(TYPES)
# A token in lower case: its type, the model's confidence, the characters taken in on each side, and its replacements.
SCRIPT = {
    "suất": ("syllable", 0.99, 0, 0, {"xuất": 0.9, "suốt": 0.05}),
    "hoa": ("syllable", 0.9, 0, 0, {"hòa": 0.8}),
    "muwa": ("syllable", 0.9, 0, 0, {"mưa": 0.4}),
    "giay": ("syllable", 0.9, 0, 0, {"giấy": 0.9}),
    "bị": ("redundant", 0.9, 0, 1, {"": 0.9, "được ": 0.1}),
    "đỏ": ("order", 0.95, 0, 3, {"áo đỏ": 0.9}),
    "áo": ("order", 0.9, 3, 0, {"áo đỏ": 0.9}),
    "nội": ("syllable", 0.9, 3, 0, {"Hà Nội": 0.7, "Hạ Nội": 0.2}),
    "dầu": ("capital", 0.9, 0, 0, {"Dầu": 0.9}),
    "a": ("capital", 0.9, 0, 0, {"A": 0.9}),
    ";": ("punctuation", 0.9, 0, 0, {".": 0.9}),
    "vàng": ("capital", 0.9, 0, 0, {"vàng": 0.9}),
}


class Scripted:
    suggests = True
    network = torch.nn.Linear(1, 1)  # It says only which device the model is on.
    card = DetectorCard(labels=LABELS, config=DetectorConfig(), vocabulary=[], datasets=[], correction_threshold=0.6)
    thresholds = Model.thresholds
    second_opinion = None
    read = staticmethod(tokenize)

    def proposer(self):
        return TokenProposer(self)

    def lines(self, tokens):
        words = (unicodedata.normalize("NFC", token).lower() for token in tokens.spans.to_strings())
        return [SCRIPT.get(word, ("syllable", 0)) for word in words]

    def judge(self, tokens):
        lines = self.lines(tokens)
        guesses = np.array([LABELS.index(f"B-{line[0]}") for line in lines], np.int64)
        return Judged(tokens, np.array([line[1] for line in lines], np.float32), guesses)

    def suggest(self, judged, marks):
        _, starts, token_ends = judged.tokens.spans
        lines = self.lines(judged.tokens)
        return [
            [Fix(starts[at] - lines[at][2], token_ends[at] + lines[at][3], *fix) for fix in lines[at][4].items()]
            for at in marks.firsts
        ]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "load_model", lambda *_: Scripted())
    (tmp_path / DetectorCard.FILE).touch()
    return tmp_path


def marks(text, detector=None):
    [spans] = (detector or gecforge.Detector(TokenProposer(Scripted())))(text)
    return [(text[span.start : span.end], span.replacement, *span.alternatives) for span in spans]


def corrected(text, threshold=None):
    return gecforge.Corrector(TokenProposer(Scripted(), threshold))(text)[0].target


def test_a_span_still_unpacks_into_four_and_keeps_its_suggestions():
    [[span]] = gecforge.Detector(TokenProposer(Scripted()))("Nhà máy mới suất giấy.")  # No plain rule knows it.
    assert tuple(span) == (12, 16, "syllable", 0.99)
    for copy in (span, pickle.loads(pickle.dumps(span)), dataclasses.replace(span, start=0)):
        assert (copy.replacement, copy.alternatives, copy.replacement_confidence) == ("xuất", ["suốt"], 0.891)


def test_a_span_covers_what_its_best_replacement_changes_and_no_other_span():
    assert marks("Tôi bị khen.") == [("bị ", "", "được ")]
    assert marks("Tôi mặc đỏ áo mới.") == [("đỏ áo", "áo đỏ")]
    assert marks("Tôi ở Hà nội.") == [("nội", "Nội")]


def test_only_confident_suggestions_are_applied():
    assert corrected("Trời  muwa, tôi bị sản suất.\r\n") == "Trời  muwa, tôi sản xuất.\r\n"
    assert corrected("Trời muwa.", threshold=0.3) == "Trời mưa."


def test_a_replacement_is_written_as_the_text_is():
    assert corrected("Sức khoẻ và hoa bình.") == "Sức khoẻ và hoà bình."
    assert corrected("Sức khỏe và hoa bình, quý giá.") == "Sức khỏe và hòa bình, quý giá."
    typed, meant = (unicodedata.normalize("NFD", text) for text in ("Tờ giay sản suất.", "Tờ giấy sản xuất."))
    assert corrected(typed) == meant
    assert corrected("Tơ\u0300 giay na\u0300y.") == "Tơ\u0300 giâ\u0301y na\u0300y."


def test_markup_and_addresses_are_never_marked_or_changed():
    typed = '<a title="sản suất">Sản <b>suất</b></a> ở https://a.vn/giay, `giay`, #giay, đỏ</i> áo giay.'
    assert corrected(typed) == typed.replace("<b>suất", "<b>xuất").replace("áo giay", "áo giấy")
    assert marks("Trang a.vn bị lỗi, còn trang b.vn giay tờ thì có.") == [("giay", "giấy")]


def test_a_word_with_entities_is_checked_and_mended_in_kind():
    assert (
        corrected("Sản su&#7845;t tờ giay,&nbsp;hoa c&ograve;n.")
        == "Sản xu&#7845;t tờ gi&#7845;y,&nbsp;h&ograve;a c&ograve;n."
    )
    assert marks("T&ocirc;i b&#7883; khen.") == [("b&#7883; ", "", "được ")]


@pytest.mark.parametrize(
    "form",
    ["- {}", "Gồm:\n  2. **{}**", "a) {}", '<ul><li class="a"><p>{}</p>', "<td>{}</td>", "| Xăng | {} |", "<p>+ {}"],
)
def test_an_item_or_a_cell_may_start_with_a_small_letter(form):
    assert marks(form.format("dầu mới suất ở đây;")) == [("suất", "xuất", "suốt")]


def test_a_sentence_or_a_name_still_needs_its_capital():
    assert marks("<p>dầu rất đắt.</p>") == marks("- Giá tăng. dầu rất đắt.") == [("dầu", "Dầu")]
    assert marks("Giá; vẫn cao.") == [(";", ".")]
    assert marks("- Làng dầu ở đây") == [("dầu", "Dầu")]


def test_a_headline_is_checked_whole_but_not_for_its_capitals():
    assert [mark[0] for mark in marks("SẢN SUẤT VÀNG TĂNG - TRỜI MUWA TO Ở HUẾ")] == ["SUẤT", "MUWA"]
    assert marks("Giá Vàng Tăng Mạnh") == marks("GIÁ VÀNG: tăng mạnh hôm nay.") == []
    assert marks("Giá Vàng tăng mạnh.") == [("Vàng", "vàng")]


def test_the_commands_show_suggestions_and_skip_listed_terms_and_blocks_of_code(folder, capsys):
    lines = ["Tờ giay, mới suất.", "```", "Tờ giay này.", "```", "Tôi bị khen."]
    text = write(folder / "text.txt", lines)
    ignore = [write(folder / "terms.txt", ["MỚI SUẤT"])]
    commands.detect(folder, text, ignore=ignore)
    assert capsys.readouterr().out.splitlines() == ["Tờ [giay → giấy], mới suất.", *lines[1:4], "Tôi [bị  → ]khen."]
    commands.correct(folder, text, ignore=ignore)
    assert capsys.readouterr().out.splitlines() == ["Tờ giấy, mới suất.", *lines[1:4], "Tôi khen."]
    commands.detect(folder, text, json=True)
    edit = json.loads(capsys.readouterr().out.splitlines()[0])["edits"][1]
    assert (edit["replacement"], edit["alternatives"]) == ("xuất", ["suốt"])


def test_a_wrapped_sentence_is_read_whole_and_answered_line_by_line(folder, capsys):
    lines = ["Hôm nay nhà máy ở ngoại thành đã sản suất thêm", "vàng và giay, rồi giao cho các cửa hàng đỏ", "áo mới."]
    commands.correct(folder, write(folder / "text.txt", lines))
    meant = [lines[0].replace("suất", "xuất"), "vàng và giấy, rồi giao cho các cửa hàng áo", "đỏ mới."]
    assert capsys.readouterr().out.splitlines() == meant
    commands.correct(folder, folder / "text.txt", json=True)
    assert [json.loads(row)["target"] for row in capsys.readouterr().out.splitlines()] == meant


def test_correct_keeps_line_endings_and_tags_that_span_lines(folder, capsys):
    typed = 'Xem <a\r\n title="sản suất">tờ giay</a> này.\r\n\r\nSản suất.\n'
    (folder / "tags.txt").write_bytes(typed.encode())
    commands.correct(folder, folder / "tags.txt")
    assert capsys.readouterr() == (typed.replace("giay", "giấy").replace("Sản suất", "Sản xuất"), "")


def test_a_text_in_the_other_language_does_not_pass_for_right(folder, caplog):
    commands.detect(folder, write(folder / "text.txt", ["我们去公圆。"]))
    assert "in Chinese, but this model checks only Vietnamese" in caplog.text


def test_a_threshold_may_be_given_on_loading(folder):
    assert [mark[0] for mark in marks("Sản suất giay.", gecforge.Detector.load(folder, threshold=0.95))] == ["suất"]


def test_corrections_are_scored_by_their_results(folder):
    pairs = [
        ("Nhà máy sản suất giấy.", "Nhà máy sản xuất giấy."),
        ("Tôi yêu hoa bình.", "Tôi yêu hoà bình."),  # the other placement
        ("Tôi đi đôi giay mới.", "Tôi đi đôi giày mới."),  # marked, but mended wrongly
        ("Trời muwa to.", "Trời mưa to."),  # marked, and not mended
        ("Tôi mặc đỏ áo mới.", "Tôi mặc áo đỏ mới."),
    ]
    gold = write(folder / "pairs.tsv", map("\t".join, pairs))
    scores = gecforge.evaluate(folder, gold)
    assert scores.token["any"][:3] == (6, 6, 6)
    assert {name: score[:3] for name, score in scores.correction.items()} == {
        "any": (4, 5, 6),
        "syllable": (2, 3, 4),
        "order": (2, 2, 2),
    }
    assert gecforge.evaluate(folder, gold, ignore=["giay"]).correction["any"][:3] == (4, 4, 6)
    assert gecforge.evaluate(folder, gold, metric="spelling").total[:3] == (3, 4, 5)
    sources = [wrong for wrong, _ in pairs]
    applied = [{"edits": found.edits} for found in gecforge.Corrector.load(folder)(sources)]
    compared = gecforge.score(applied, gold, metric="labels", compare=gecforge.Detector.load(folder)(sources))
    assert compared.correction == scores.correction and compared.correction_comparison.other[:3] == (5, 6, 6)


def test_what_a_vietnamese_model_cannot_do_is_refused(folder, monkeypatch):
    with pytest.raises(GecforgeError, match="only Chinese ones take --with and --beam"):
        gecforge.Corrector.load(folder, folder, beam=2)
    monkeypatch.setattr(Scripted, "suggests", False)
    assert marks("Nhà máy sản suất giấy.") == [("suất", None)]
    with pytest.raises(GecforgeError, match="suggests no corrections"):
        gecforge.Corrector.load(folder)

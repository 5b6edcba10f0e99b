import pytest
import torch
import transformers
from conftest import SENTENCES
from small_models import detector_config, save_letter_encoder

import gecforge
from gecforge.checking.proposals import Question
from gecforge.modeling.second_opinion.cutting import cut_to_language
from gecforge.modeling.second_opinion.judging import Judge

pytest_plugins = ["small_models"]
# Large weights, so that the scores depend plainly on every part of the input.
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
SIZES |= {"initializer_range": 0.3}


def save_bert(folder):
    save_letter_encoder(folder)
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(folder, **SIZES)
    transformers.BertForMaskedLM(config).save_pretrained(folder)


def save_xlm_roberta(folder):
    text = " ".join([*SENTENCES, "Người dân và của tôi 你好"])
    pieces = [(piece, 0.0) for piece in ("<s>", "<pad>", "</s>", "<unk>", "<mask>")]
    pieces += [(piece, -5.0) for piece in sorted({*text.replace(" ", "▁"), *(f"▁{word}" for word in text.split())})]
    transformers.XLMRobertaTokenizer(vocab=pieces).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.XLMRobertaConfig(vocab_size=len(pieces), **SIZES)
    transformers.XLMRobertaForMaskedLM(config).save_pretrained(folder)


def judge_of(folder):
    shape, parts = cut_to_language(str(folder), [SENTENCES * 3], [])
    return Judge(shape, parts, lambda: torch.device("cpu"))


@pytest.mark.parametrize(
    ("save", "before", "words"), [(save_bert, "và ", ("a", "o")), (save_xlm_roberta, "Người dân ", ("và", "của"))]
)
def test_the_cut_model_prefers_a_word_by_as_much_as_the_whole_one(tmp_path, float32, save, before, words):
    save(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    versions = [tokenizer(f"{before}{word} tôi")["input_ids"] for word in words]
    [place] = [at for at, pieces in enumerate(zip(*versions, strict=True)) if len(set(pieces)) > 1]
    masked = torch.tensor([versions[0]]).index_fill(1, torch.tensor([place]), tokenizer.mask_token_id)
    scores = transformers.AutoModelForMaskedLM.from_pretrained(tmp_path)(masked).logits[0, place].tolist()
    judge = judge_of(tmp_path)
    [[typed, fix]] = judge([Question(before, words, " tôi")])
    lead = scores[versions[1][place]] - scores[versions[0][place]]
    assert abs(lead) > 0.3 and fix.log_probability - typed.log_probability == pytest.approx(lead, abs=0.03)
    if save is save_xlm_roberta:
        assert "好" in "".join(tokenizer.get_vocab()) and "好" not in "".join(judge.parts.tokenizer.get_vocab())


def test_an_answer_does_not_depend_on_the_other_questions(tmp_path, float32):
    save_bert(tmp_path)
    judge = judge_of(tmp_path)
    questions = [
        Question("Người ", ("dân", "dần", "dâng"), " ở đây"),
        Question("", ("", "là "), "tôi [MASK]"),
        Question("đi ", ("a" * 90, "o" * 90), ""),
        Question("đi ", ("về", " về"), ""),
    ]
    together = judge(questions)
    for question, answers in zip(questions, together, strict=True):
        assert [tuple(each) for each in judge([question])[0]] == [pytest.approx(each, abs=1e-4) for each in answers]
    is_scored = [[each.log_probability is not None for each in answers] for answers in together]
    assert is_scored == [[True, True, False], [False, True], [False, False], [False, False]]


def test_a_model_that_cannot_fill_a_mask_is_refused_before_training(small, tmp_path):
    config = detector_config(1, kind="checker", upper=32)
    with pytest.raises(gecforge.GecforgeError, match=r"cannot fill a mask.*--second-opinion none"):
        gecforge.train_detector(small.typos, out=tmp_path / "out", config=config, second_opinion=small.encoder)


@pytest.mark.slow
def test_a_checker_keeps_its_second_opinion_in_its_folder(small, tmp_path):
    save_bert(tmp_path / "masked")
    config = detector_config(2, kind="checker", upper=32)
    gecforge.train_detector(small.typos, out=tmp_path / "out", config=config, second_opinion=tmp_path / "masked")
    (tmp_path / "masked").rename(tmp_path / "gone")
    assert str(tmp_path) not in (tmp_path / "out/detector.json").read_text() + (tmp_path / "out/README.md").read_text()
    detector = gecforge.Detector.load(tmp_path / "out")
    assert any(detector([sentence.replace("ư", "u7") for sentence in SENTENCES[:20]], threshold=0))
    assert detector.proofreader.proposer.second_opinion([Question("và ", ("a", "o"), "")])[0][1].log_probability < 0
    (tmp_path / "out/second-opinion.safetensors").write_bytes(b"")
    with pytest.raises(gecforge.GecforgeError, match=r"second-opinion\.safetensors does not match"):
        gecforge.Detector.load(tmp_path / "out")

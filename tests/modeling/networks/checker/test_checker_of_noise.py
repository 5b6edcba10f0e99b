"""A checker that is trained on dense noise."""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
from conftest import rows_of, write
from scripted import Replacing

import gecforge
from gecforge.modeling.networks.checker.channel import LEVEL_PROBABILITIES, Channel, counted_channel, with_learned
from gecforge.modeling.networks.checker.model import CheckerModel
from gecforge.modeling.training.config import load_config
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.languages.checking import checking_of
from gecforge.pipelines.languages.features import MOST_CANDIDATES, Candidates, token_features
from gecforge.pipelines.languages.vi.analysis.letters import bare
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.detector import DetectorConfig
from gecforge.storage.dataset import read_manifest


@pytest.fixture(scope="module")
def stripped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dense") / "rows"
    gecforge.build(out=folder, recipe="no-accents", workers=1)
    return folder


@pytest.fixture(scope="module")
def model(stripped):
    gecforge.train_detector(stripped, out=stripped.with_name("model"), config="tiny")
    return stripped.with_name("model")


def imported(tmp_path, pairs):
    write(tmp_path / "pairs.tsv", [f"{text}\t{target}" for text, target in pairs])
    gecforge.import_pairs(tmp_path / "pairs.tsv", out=tmp_path / "pairs")
    return Rows([tmp_path / "pairs"], "train", "vi")


def test_rows_are_dense_by_their_recipe_or_by_their_edits(stripped, demo, tmp_path):
    assert Rows([demo, stripped], "train", "vi").are_dense
    assert not Rows([demo], "train", "vi").are_dense
    assert imported(tmp_path, [(bare(row["target"]), row["target"]) for row in rows_of(demo)]).are_dense


@pytest.mark.parametrize(
    ("name", "share", "spoil", "is_dense"),
    [("chat", 0.2, "Thì {}".format, True), ("chat", 1, "Thì {}".format, False), ("default", 0.6, bare, True)],
)
def test_a_recipes_noise_and_a_generators_rows_both_count(tmp_path, name, share, spoil, is_dense):
    recipe = load_recipe(name, "vi", generators={"mine": share})
    generators = {"mine": lambda sentences, seeds: list(map(spoil, sentences))}
    gecforge.build(out=tmp_path / "rows", recipe=recipe, generators=generators, workers=1)
    assert Rows([tmp_path / "rows"], "train", "vi").are_dense == is_dense


def test_training_takes_pairs_for_dense_when_learn_does(tmp_path):
    pairs = [(f"Mai tôi ko đi đc lần {at}.", f"Mai tôi không đi được lần {at}.") for at in range(40)]
    assert imported(tmp_path, pairs).are_dense
    assert gecforge.learn(tmp_path / "pairs.tsv", out=tmp_path / "chat.toml").is_dense


def test_the_channel_has_each_words_rate_of_being_typed_so(tmp_path):
    typed = ["ko"] * 50 + ["k"] * 10 + ["hok"] + ["không"] * 39
    rows = imported(
        tmp_path, [(f"Tôi {word} đi lần {at}.", f"Tôi không đi lần {at}.") for at, word in enumerate(typed)]
    )
    assert not rows.are_dense
    channel = counted_channel(rows, ["tôi", "không"], token_features("vi"))
    words = dict(zip(Text.of(["ko", "k", "hok"]).hashes().tolist(), ["ko", "k", "hok"], strict=True))
    rates = dict(zip(map(words.get, channel.typed.tolist()), LEVEL_PROBABILITIES[channel.levels], strict=True))
    assert rates == pytest.approx({"ko": 0.5, "k": 0.1}, rel=0.15)
    assert channel.meant.tolist() == [2, 2]


def test_learned_candidates_come_before_those_of_spelling_and_stand_once():
    channel = Channel(Text.of(["k"]).hashes(), np.array([3], np.uint16), np.array([4], np.uint8))
    ids = np.zeros((2, MOST_CANDIDATES), np.uint16)
    ids[:, :2] = [[1, 3], [2, 0]]
    joined = with_learned(channel, ["k", "toi"], Candidates(ids, ids * 0), np.ones(1), np.ones(4))
    assert joined.ids[:, :3].tolist() == [[3, 1, 0], [2, 0, 0]]
    assert joined.slips[0, 0] == 4


def test_it_restores_most_accents_of_its_own_sentences(stripped, model):
    card = json.loads((model / "detector.json").read_text(encoding="utf-8"))
    assert card["dense_noise"]
    assert card["redrawn"] == [read_manifest(stripped).signature]
    targets = [row["target"] for row in rows_of(stripped, "train")]
    outputs = [each.target for each in gecforge.Corrector.load(model)(list(map(bare, targets)), format="lines")]
    pairs = [pair for both in zip(outputs, targets, strict=True) for pair in zip(*map(str.split, both), strict=False)]
    assert sum(ours == right for ours, right in pairs) / len(pairs) > 0.7


def test_a_table_of_noise_that_points_outside_the_vocabulary_is_refused(model, tmp_path):
    arrays = safetensors.numpy.load_file(shutil.copy(model / "counts.safetensors", tmp_path))
    words = int(arrays["channel.meant"].max())
    assert len(Channel.load(tmp_path / "counts.safetensors", words).meant) == len(arrays["channel.meant"])
    with pytest.raises(ValueError, match="does not match its vocabulary"):
        Channel.load(tmp_path / "counts.safetensors", words - 1)


@pytest.mark.parametrize(
    ("text", "wrong", "right"),
    [("anh có đi k", "k", "không"), ("dugc nhǔng ngu'òi dǎt nuóc mōt cach", "cach", "cách")],
)
def test_only_a_model_of_noise_is_believed_about_lone_letters_and_garbled_lines(text, wrong, right):
    def corrected(text, reads_noise):
        proposer = Replacing([(rf"\b{wrong}\b", "syllable", right)], reads_noise=reads_noise)
        return gecforge.Corrector(proposer)(text)[0].target

    assert corrected(text, reads_noise=False) == text
    assert corrected(text, reads_noise=True) == text.removesuffix(wrong) + right
    english = f"Please send the invoice before Friday with {wrong} attached."
    assert corrected(english, reads_noise=True) == english


@pytest.mark.parametrize(
    ("line", "is_read"),
    [
        *(
            (line, True)
            for line in ("Gia Vang Hom Nay Tang Manh", "cái này ship dc ko", "t bít r", "k sao", "Do an ngon")
        ),
        *((line, False) for line in ("No man can do that", "Go to top", "- No, I can go.", "Thank you so much", "")),
        ("She has lived in Ha Noi for the last ten years.", False),
        ("ViÖt Nam lµ mét n­íc ë ch©u ¸.", False),
    ],
)
def test_a_model_of_noise_tells_short_vietnamese_from_english(line, is_read):
    assert checking_of("vi").is_readable_noise(Text.of([line])).tolist() == [is_read]


def test_it_makes_up_no_meaning_for_a_word_that_it_never_saw(tmp_path):
    pairs = [
        (f"Lần {at} mn ko nói j về vk ck nhà a ấy r.", f"Lần {at} mọi người không nói gì về vợ chồng nhà anh ấy rồi.")
        for at in range(20)
    ]
    reader = CheckerModel.new(load_config(DetectorConfig, "tiny"), imported(tmp_path, pairs)).reader
    allowed = {
        (typed, meant)
        for typed in ("Mn", "j", "sđt", "khong")
        for meant in ("mọi người", "gì", "không")
        if reader.may_replace(typed, reader.outputs.index(meant))
    }
    assert allowed == {("Mn", "mọi người"), ("j", "gì"), ("khong", "không")}

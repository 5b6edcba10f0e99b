import json
from typing import NamedTuple

import numpy as np
import pytest
from conftest import DOCUMENTS, SENTENCES, ZH_DOCUMENTS, ZH_SENTENCES, only, rows_of, write
from hypothesis import given
from hypothesis import strategies as st
from small_models import corrector_config, detector_config

import gecforge
from gecforge import GecforgeError
from gecforge.cli import experiments
from gecforge.modeling.experiments.marking import Marking, RealMistakes, lowest_threshold
from gecforge.modeling.experiments.recipe_results import RecipeResult, Run, marked_by, report
from gecforge.pipelines.metrics.gold import read_gold
from gecforge.pipelines.readers.kinds import kinds_in
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.storage.dataset import read_manifest

PAIRS = [
    "Hôm nay tôi đi hoc ở trường làng.\tHôm nay tôi đi học ở trường làng.\tTypo",
    "Nhà may của anh sản xuất giáy trắng.\tNhà máy của anh sản xuất giấy trắng.\ttypo",
    "Cô ấy đã sống Huế từ nhỏ.\tCô ấy đã sống ở Huế từ nhỏ.\tgap",
    "Trời hôm nay rất đẹp.\tTrời hôm nay rất đẹp.\t",
]


class Span(NamedTuple):
    start: int
    end: int


def marker_of(confidences):
    """Marks these words wherever they stand."""
    return lambda texts, threshold: [
        [
            Span(text.index(word), text.index(word) + len(word))
            for word, p in confidences.items()
            if word in text and p > threshold
        ]
        for text in texts
    ]


def real_mistakes(path, lines, kinds=None):
    return RealMistakes(read_gold(write(path, lines), ReadOptions()), kinds)


@given(st.lists(st.integers(1, 99), min_size=1, max_size=40), st.floats(0, 0.9))
def test_the_threshold_is_the_lowest_within_the_false_alarms(percents, share):
    def marker(texts, threshold):
        return [[text] * (int(text) / 100 > threshold) for text in texts]

    threshold = lowest_threshold(marker, list(map(str, percents)), share)
    confidences = np.array(percents) / 100
    assert (confidences > threshold).mean() <= share + 1e-8 < (confidences > threshold - 1e-4).mean() + 1e-8


def test_a_mark_counts_on_or_beside_a_mistake_once_right_text_is_quiet(tmp_path):
    real = real_mistakes(tmp_path / "pairs.tsv", PAIRS)
    marking = real.marking(
        marker_of({"hoc": 0.9, "may": 0.5, "rất": 0.6, "sống Huế": 0.7, "anh sản xuất giá": 0.1}), 0.05
    )
    assert real.types == ["all", "syllable", "missing"]
    assert marking.threshold == pytest.approx(0.6) and marking.false_alarms == 0
    assert marking.is_marked.tolist() == [True, False, False, True]
    for word, is_marked in (("ở trường", True), ("trường", False)):
        assert real.marking(marker_of({word: 1}), 0.5).is_marked[0] == is_marked


def test_of_several_references_the_nearest_counts(tmp_path):
    lines = ["我们明天去公圆玩。\t咱们明天去公园玩。\t我们明天去公园玩。", "他跑得很快。\t他跑得真快。\t他跑得很快。"]
    assert [mistake[:3] for mistake in real_mistakes(tmp_path / "pairs.tsv", lines).mistakes] == [(0, 6, 7)]


def test_labels_without_corrections_will_do(tmp_path):
    lines = ["Tôi\tO", "đi\tO", "hoc\tB-typo", "", "Trời\tO", "đẹp\tO", ""]
    real = real_mistakes(tmp_path / "gold.conll", lines)
    assert real.types == ["all", "typo"] and real.right_sentences == ["Trời đẹp"]


@pytest.mark.parametrize(
    ("header", "column"), [([], "3"), (["\ufeffWrong\tRight\tKind"], "kind"), (["wrong\tright\tkind"], "3")]
)
def test_a_column_of_kinds_makes_each_pair_one_mistake(tmp_path, header, column):
    file = write(tmp_path / "pairs.tsv", [*header, *PAIRS])
    real = real_mistakes(file, [*header, *PAIRS], kinds_in([str(file)], ReadOptions(), column))
    assert [mistake.type for mistake in real.mistakes] == ["typo", "typo", "gap"]
    with pytest.raises(GecforgeError, match=r"--type-column: .*pairs\.tsv"):
        kinds_in([str(file)], ReadOptions(), "7")


def test_only_a_clear_lead_is_called_one(tmp_path):
    real = real_mistakes(tmp_path / "pairs.tsv", [f"Tôi đi hoc {n} ngày.\tTôi đi học {n} ngày." for n in range(100)])
    found = {"weak": 20, "strong": 60, "close": 59}
    markings = {name: [Marking(0.5, 5, np.arange(100) < count)] * 2 for name, count in found.items()}
    runs = [Run("", 1, True, 0.5, 5, 0)]
    results = [RecipeResult(name, "", 9, 9, marked_by(name, markings, real), runs) for name in found]
    weak = results[0].marked["all"]
    assert (weak.mistakes, weak.percent, weak.against["strong"].points) == (100, 20, -40)
    text = report(results)
    assert "| strong or close |" in text and "strong teaches more than weak, by 40.0" in text
    assert "do not tell strong from close" in text
    alone = RecipeResult("weak", "", 9, 9, marked_by("weak", {"weak": markings["weak"]}, real), runs)
    assert "eaches" not in report([alone])


@pytest.mark.slow
def test_the_recipe_that_holds_the_real_mistakes_teaches_more(tmp_path):
    corpus = write(tmp_path / "corpus.txt", DOCUMENTS)
    recipes = {"capitals": only("capital", clean=0.2), "vni": only("syllable", "vni", clean=0.2, variants=3, size=7)}
    wrong = gecforge.Corruptor(recipe=only("syllable", "vni"), seed=5)(SENTENCES[::10]).to_pylist()
    gold = write(tmp_path / "gold.tsv", [f"{row['text']}\t{row['target']}" for row in wrong])
    trained = set()

    def run(stop_at=None):
        def progress(name, share, loss):
            if name == stop_at:
                raise KeyboardInterrupt
            trained.update([name] * (share >= 0))

        trained.clear()
        options = {"recipes": recipes, "gold": gold, "rows": 2500, "config": detector_config(), "progress": progress}
        return gecforge.experiment("recipes", corpus, out=tmp_path / "out", **options)

    with pytest.raises(KeyboardInterrupt):
        run(stop_at="vni")
    capitals, vni = run()
    assert trained == {"vni"} and run() == [capitals, vni] and not trained
    lead = vni.marked["all"].against["capitals"]
    assert vni.sentences < vni.rows and vni.runs[0].fresh_errors
    assert lead.differ and lead.points > 30 and all(each.runs[0].false_alarms <= 5 for each in (capitals, vni))
    assert "vni teaches more than capitals" in (tmp_path / "out/recipes.md").read_text()
    records = json.loads((tmp_path / "out/recipes.json").read_bytes())
    assert records[1]["marked"]["syllable"]["against"]["capitals"]["differ"]
    targets = [{row["target"] for row in rows_of(tmp_path / "out" / each.dataset)} for each in (capitals, vni)]
    assert targets[0] == targets[1] and not targets[0] & {row["target"] for row in wrong}
    for each in (capitals, vni):
        curves = json.loads((tmp_path / "out" / each.runs[0].model / "curves.json").read_bytes())
        assert [2500 <= rows < 2532 for rows, _ in curves["validation_f05"]] == [True]


@pytest.mark.slow
def test_the_command_in_chinese_with_a_generator(tmp_path, capsys):
    corpus = write(tmp_path / "corpus.txt", ZH_DOCUMENTS)
    gold = write(tmp_path / "gold.tsv", [f"{right[1:]}\t{right}" for right in ZH_SENTENCES[:4]])
    code = write(tmp_path / "mine.py", ["def cut(sentences, seeds):", "    return [text[1:] for text in sentences]"])
    mine = write(tmp_path / "mine.toml", ["[generators]", "cut = 1"])
    options = {"config": corrector_config("tagger"), "rows": 50, "seeds": 2, "generator": [f"{code}:cut"]}
    options["keep_script"] = True
    experiments.recipes([str(corpus)], ["default", str(mine)], [str(gold)], str(tmp_path / "out"), **options)
    printed = capsys.readouterr().out
    assert printed == (tmp_path / "out/recipes.md").read_text() and "| missing " in printed and "By seed" in printed
    assert "disadvantage" not in printed  # One epoch holds all the rows.
    assert len(list((tmp_path / "out/runs").iterdir())) == 4
    assert [read_manifest(dataset).keep_script for dataset in tmp_path.glob("out/datasets/[!.]*")] == [True, True]


def test_too_few_documents_are_blamed_on_the_corpus_before_any_training(tmp_path):
    corpus = write(tmp_path / "corpus.txt", DOCUMENTS[:2])
    gold = write(tmp_path / "gold.tsv", PAIRS)
    with pytest.raises(GecforgeError, match=r"corpus.txt: of so few documents \(2\)"):
        gecforge.experiment("recipes", corpus, recipes="default", gold=gold, out=tmp_path / "out")
    assert not (tmp_path / "out/runs").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipes": []}, "name the recipes"),
        ({"recipes": ["default", "default"]}, "named twice"),
        ({"recipes": ["default", "absent.toml"]}, "absent.toml: no such recipe"),
        ({"recipes": [only("syllable", generators={"mine": 1})]}, "pass it with --generator"),
        ({"generators": {"mine": print}}, "no recipe's"),
        ({"gold": None}, "needs --gold"),
        ({"false_alarms": 5}, "such as 0.05"),
        ({"skip": "default"}, "skips nothing"),
        ({"size": 5}, "no option size"),
        ({"out": "corpus/results"}, "lies in the corpus"),
        ({"gold": "right.tsv"}, "no sentence has a mistake"),
    ],
)
def test_a_mistake_in_the_options_is_refused_before_any_work(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "corpus/text.txt", DOCUMENTS)
    write(tmp_path / "right.tsv", PAIRS[-1:])
    usual = {"out": "out", "recipes": "default", "gold": write(tmp_path / "gold.tsv", PAIRS)}
    with pytest.raises(GecforgeError, match=message):
        gecforge.experiment("recipes", "corpus", **usual | options)
    assert not list(tmp_path.rglob("datasets"))

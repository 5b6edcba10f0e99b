import pytest
from conftest import write
from small_models import PAIRS, corrector_config, detector_config

import gecforge
from gecforge import GecforgeError

pytest_plugins = ["small_models"]


@pytest.mark.slow
def test_an_experiment_trains_each_model_once(small, tmp_path):
    trained = []

    def run(name, skip):
        trained.clear()
        return gecforge.experiment(
            name,
            small.typos,
            out=tmp_path,
            config=detector_config(1, encoder=small.encoder),
            baseline=detector_config(1),
            skip=skip,
            progress=lambda row, *_: trained.append(row),
        )

    notes = write(tmp_path / "notes.md", ["mine"])
    first = run("comparison", ["idcnn", "MHAL"])
    assert [(row.name, row.setting) for row in first if not row.score] == [
        ("BiLSTM + GloVe", "needs --glove"),
        *((name, "skipped") for name in ("IDCNN + word2vec", "IDCNN + GloVe", "MHAL")),
    ]
    assert f"| {first[0].score.precision:.1f} |" in (tmp_path / "comparison.md").read_text().splitlines()[2]
    assert (tmp_path / "comparison.png").read_bytes().startswith(b"\x89PNG") and len(set(trained)) == 3
    ablation = run("ablation", "stripped")
    assert set(trained) == {"mBERT + LSTM", "mBERT + features"} and ablation[3].score == first[-1].score
    assert run("comparison", ["idcnn", "MHAL"]) == first and not trained and notes.read_text() == "mine\n"


@pytest.mark.parametrize("name", ["ablation.md", "ablation.json"])
def test_results_never_replace_someone_elses_file(small, tmp_path, name):
    mine = write(tmp_path / name, ["[1, 2]"])
    with pytest.raises(GecforgeError, match=name):
        gecforge.experiment("ablation", small.typos, out=tmp_path, skip="mBERT")
    assert mine.read_text() == "[1, 2]\n"


@pytest.mark.parametrize(("name", "option"), [("ablation", "glove"), ("comparison", "gold")])
def test_an_option_of_another_experiment_is_refused(tmp_path, name, option):
    with pytest.raises(GecforgeError, match=f"leave out --{option}"):
        gecforge.experiment(name, "data", out=tmp_path, **{option: "file"})


@pytest.mark.parametrize(
    ("name", "skip"), [("ablation", "IDCNN"), ("comparison", "m-bert"), ("scaling", ""), ("correction", "mBERT")]
)
def test_skipping_a_row_that_is_not_there_is_refused(tmp_path, name, skip):
    gold = "gold.m2" if name == "correction" else None
    with pytest.raises(GecforgeError, match=r"names no row\. The rows are: .*BERT"):
        gecforge.experiment(name, "data", out=tmp_path / "out", gold=gold, skip=["BERT", skip])
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_correction_table(small, zh_demo, tmp_path):
    gold = write(tmp_path / "gold.m2", ["S 我们 去 公圆 。", "A 2 3|||S|||公园|||REQUIRED|||-NONE-|||0"])
    pairs = write(tmp_path / "pairs.tsv", map("\t".join, PAIRS))
    gecforge.import_pairs(pairs, out=tmp_path / "real", lang="zh", validation=2)
    config = corrector_config("fuse", small.bert, 1)
    rows = gecforge.experiment(
        "correction", [tmp_path / "real", zh_demo], out=tmp_path / "out", gold=gold, config=config, baseline=config
    )
    assert [row.paper for row in rows][::4] == [27.86, 31.53, 37.26] and all(row.score.gold == 1 for row in rows)
    assert len(list((tmp_path / "out/runs").iterdir())) == 6
    assert "selection" in (tmp_path / "out/correction.md").read_text()

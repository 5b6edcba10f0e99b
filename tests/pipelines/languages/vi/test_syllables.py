import csv
import unicodedata

import pytest

from gecforge.pipelines.languages.vi.analysis.syllables import (
    ACUTE,
    DOT,
    GRAVE,
    LEVEL,
    STOP_CODAS,
    Syllable,
    inventory,
    parse,
)
from gecforge.pipelines.languages.vi.rules.slips import slips_of


@pytest.mark.parametrize(
    "spelling, parts",
    [
        ("gì", ("gi", False, "i", "", GRAVE)),
        ("giếng", ("gi", False, "iê", "ng", ACUTE)),
        ("gia", ("gi", False, "a", "", LEVEL)),
        ("quốc", ("k", True, "ô", "c", ACUTE)),
        ("nghiệp", ("ng", False, "iê", "p", DOT)),
        ("khuya", ("kh", True, "iê", "", LEVEL)),
        ("hòa", ("h", True, "a", "", GRAVE)),
        ("hoà", ("h", True, "a", "", GRAVE)),
    ],
)
def test_parts(spelling, parts):
    assert parse(spelling) == Syllable(*parts)


@pytest.mark.parametrize("spelling", ["hoc", "hòc", "nghành", "ngiệp", "cuả", "kà", "qúa", "web"])
def test_what_is_no_syllable(spelling):
    assert parse(spelling) is None


def test_a_spelling_dictionary_parses(shared):
    words = [word for word in (shared / "vi/syllables.dic").read_text("utf-8").split() if word.islower()]
    assert sum(parse(unicodedata.normalize("NFC", word)) is not None for word in words) > 0.995 * len(words)


@pytest.mark.parametrize(
    "right, wrong, rule",
    [
        ("những", "nhưng", "tone-dropped"),
        ("thể", "thế", "tone-wrong"),
        ("sữa", "sửa", "hoi-nga"),
        ("tin", "tín", "tone-added"),
        ("của", "cuả", "tone-misplaced"),
        ("được", "đuợc", "mark-dropped"),
        ("thay", "thây", "mark-added"),
        ("đắm", "đấm", "mark-wrong"),
        ("đi", "di", "d-for-đ"),
        ("trời", "chời", "initial-regional"),
        ("giếng", "diếng", "initial-regional"),
        ("ngành", "nghành", "initial-spelling"),
        ("bàn", "bàng", "final-regional"),
        ("rượu", "riệu", "vowel-regional"),
        ("việt", "vieetj", "telex"),
        ("việt", "vie6t5", "vni"),
        ("làm", "kàm", "key-neighbour"),
        ("trong", "trog", "letter-dropped"),
    ],
)
def test_rules(right, wrong, rule):
    assert slips_of(right)[wrong] == rule


def test_no_slip_is_the_syllable_itself_or_puts_another_tone_on_a_stop():
    for spelling, syllable in list(inventory().items())[::23]:
        for wrong, rule in slips_of(spelling).items():
            assert parse(wrong) != syllable
            if syllable.coda in STOP_CODAS and rule in ("tone-wrong", "hoi-nga"):
                assert parse(wrong).tone in (ACUTE, DOT)


def test_the_saved_dictionary_links_real_syllables_above_the_floor(demo):
    with (demo / "dictionary/confusions.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    links = {(row["syllable"], row["confusion"]): row["rule"] for row in rows}
    assert links["xuất", "suất"] == links["nên", "lên"] == links["chung", "trung"] == "initial-regional"
    assert ("lý", "lí") not in links
    assert all(int(row["count"]) >= 5 and parse(row["confusion"]) for row in rows)

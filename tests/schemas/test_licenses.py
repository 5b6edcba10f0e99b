import pytest
from hypothesis import given
from hypothesis import strategies as st

from gecforge.schemas.licenses import open_license

OPEN = {
    "CC BY-SA 4.0": "CC-BY-SA-4.0",
    " cc_by 2.0 ": "CC-BY-2.0",
    "cc-by-3.0-igo": "CC-BY-3.0-IGO",
    "CC BY-NC-SA 4.0": "CC-BY-NC-SA-4.0",
    "Creative Commons Attribution-ShareAlike 4.0 International": "CC-BY-SA-4.0",
    "Creative Commons Attribution Non Commercial 3.0 Unported License": "CC-BY-NC-3.0",
    "https://creativecommons.org/licenses/by-sa/3.0/deed.vi": "CC-BY-SA-3.0",
    "http://creativecommons.org/publicdomain/zero/1.0/": "CC0-1.0",
    "CC BY 3.0 VN": "CC-BY-3.0-VN",
    "https://creativecommons.org/licenses/by-sa/3.0/cn/": "CC-BY-SA-3.0-CN",
    "CC BY": "CC-BY",
    "CC0": "CC0-1.0",
    "Public Domain": "Public domain",
    "The MIT License": "MIT",
    "Apache License, Version 2.0": "Apache-2.0",
    "GFDL": "GFDL",
    "GFDL-1.3-or-later": "GFDL-1.3-or-later",
    "ODbL": "ODbL-1.0",
    "Unlicense": "Unlicense",
}


@pytest.mark.parametrize("name, expected", OPEN.items())
def test_an_open_licence_is_known_however_it_is_written(name, expected):
    assert open_license(name).name == expected


@pytest.mark.parametrize(
    "name",
    [
        *(None, "", "proprietary", "internal use only", "không có", "版权所有", "unlicensed", "License", "(MIT"),
        *("CC BY-ND 4.0", "CC BY-NC-ND 4.0", "https://creativecommons.org/licenses/by-nd/4.0/", "CC BY 9.9"),
        *("Creative Commons", "Creative Commons Attribution-NoDerivatives 4.0", "GFDL-1.3-invariants-only"),
        *(
            "BUSL-1.1",
            "LicenseRef-MIT",
            "MIT-advertising",
            "Apache",
            "Apache-1.1",
            "CC BY-ND 3.0 VN",
            "https://example.org/licenses/by/4.0/",
        ),
    ],
)
def test_anything_else_is_closed(name):
    assert open_license(name) is None


@given(st.sampled_from(list(OPEN)), st.sampled_from(["not", "nội bộ", "内部", "except", "ND", "only", "AND ours"]))
def test_a_word_more_makes_it_other_terms(name, word):
    if not name.startswith("http"):
        assert open_license(f"{name} {word}") is None
    assert open_license(f"{word} {name}") is None

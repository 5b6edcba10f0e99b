import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gecforge.pipelines.text.hashing import MISSING, looked_up, seed_as_int64, table_of

KEYS = st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1)


@settings(deadline=None)
@given(st.dictionaries(KEYS, st.integers(0, 2**62)), st.lists(KEYS), st.sampled_from([1, 4]))
def test_a_table_answers_as_a_dict_does(values, others, room):
    table = table_of(np.array(list(values), np.int64), np.array(list(values.values()), np.int64), room=room)
    asked = [*values, *others]
    assert looked_up(table, np.array(asked, np.int64)).tolist() == [values.get(key, MISSING) for key in asked]


def test_any_whole_number_is_a_seed():
    assert [seed_as_int64(seed) for seed in (0, -1, 2**63, 2**64 + 5)] == [0, -1, -(2**63), 5]

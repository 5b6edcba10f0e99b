import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gecforge.modeling.batching import WIDTHS, Batcher, Ragged, equal_parts
from gecforge.pipelines.text.prefetching import prefetched, results_ahead

LENGTHS = st.lists(st.integers(1, 258), max_size=60).map(lambda lengths: np.array(lengths, np.int64))


@given(LENGTHS, st.integers(1, 20), st.none() | st.integers(1, 2000), st.booleans(), st.booleans())
def test_every_sentence_is_in_one_batch_within_the_budget(lengths, rows, tokens, is_padded, is_training):
    batcher = Batcher(is_padded=is_padded, rows=rows, tokens=tokens, widest=258, is_training=is_training)
    slots = batcher.plan(lengths)
    assert sorted(member for slot in slots for member in slot.members) == list(range(len(lengths)))
    for slot in slots:
        assert len(slot.members) <= slot.rows <= rows and lengths[slot.members].max() <= slot.width <= 258
        assert slot.rows == 1 or slot.rows * slot.width <= (tokens or np.inf)
    if is_padded:
        assert all(slot.width in (*WIDTHS, 258) for slot in slots)
        assert all(len(slot.members) == slot.rows for slot in slots[:-1])
    if is_padded and is_training:
        assert len({(slot.rows, slot.width) for slot in slots}) == len({slot.width for slot in slots}) <= 16


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 9)), max_size=40), st.integers(1, 8))
def test_a_batch_has_one_length_and_neighbouring_numbers_of_pieces(rows, size):
    lengths, pieces = np.array(rows, np.int64).reshape(-1, 2).T
    slots = Batcher(is_padded=False, rows=size, tokens=12).plan_same_length(lengths, pieces)
    assert all(
        slot.rows <= min(size, 12 // slot.width) and set(lengths[slot.members]) == {slot.width} for slot in slots
    )
    assert [rows[at] for slot in slots for at in slot.members] == sorted(rows)


@given(st.lists(st.lists(st.integers(1, 9), max_size=20), min_size=1, max_size=9))
def test_padding_keeps_each_row(rows):
    ragged = Ragged.of(rows)
    table = ragged.padded(Batcher(is_padded=True).slot_for(ragged.lengths), 0).tolist()
    assert table == [row + [0] * (len(table[0]) - len(row)) for row in rows + [[]] * (len(table) - len(rows))]


def test_equal_parts():
    owners, starts, ends = equal_parts(np.array([7, 5, 2]), np.array([3, 0, 1]))
    assert list(zip(owners, starts, ends, strict=True)) == [(0, 0, 2), (0, 2, 4), (0, 4, 7), (2, 0, 2)]


def test_items_are_made_ahead_on_another_thread_which_ends_with_the_reader():
    made = []
    is_ahead = threading.Event()

    def items():
        for number in range(1, 100):
            made.append(threading.current_thread())
            if number == 4:
                is_ahead.set()
            yield number

    ahead = prefetched(items(), 3)
    assert next(ahead) == 1 and is_ahead.wait(10)
    ahead.close()
    assert len(made) == 4 and made[1] is not threading.current_thread() and not made[1].is_alive()
    assert list(prefetched(iter(range(1, 9)), 3)) == list(range(1, 9))


def test_a_failed_job_fails_in_its_turn():
    results = results_ahead([lambda: 1, lambda: 2, lambda: 1 / 0], 2)
    assert [next(results), next(results)] == [1, 2]
    with pytest.raises(ZeroDivisionError):
        next(results)

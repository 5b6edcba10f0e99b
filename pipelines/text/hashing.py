"""64-bit hashes, the random numbers that follow from them, and lookup tables keyed by them.

Row ids and splits come from these functions: changing one changes every dataset.
"""

from typing import Any

import numpy as np
from numpy import int64, uint64

from gecforge.pipelines.text.compiled import helper, kernel, prefetch

MISSING = -1
_GOLDEN = uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as in Fibonacci hashing
_SCRAMBLE = uint64(0xD6E8FEB86659FD93)  # an odd multiplier that spreads bits well between shifts of 32
_FLOAT_STEPS = 2**53  # how many evenly spaced numbers a float can hold in [0, 1)
_PAIR_BITS = 32
# A table's two columns.
_KEY = 0
_VALUE = 1


def seed_as_int64(seed: int) -> int:
    """Any whole number as a salt: its lowest 64 bits, with a sign."""
    return (seed + 2**63) % 2**64 - 2**63


@helper
def absorb(state: int, char: int) -> int:
    """Take one character into a running hash. `mix` finishes it."""
    value = (uint64(state) ^ uint64(char)) * _GOLDEN
    return int64(value ^ (value >> uint64(29)))  # type: ignore[return-value]


@helper
def mix(first: int, second: int) -> int:
    """Combine two values, in order, into a well-spread hash."""
    value = (uint64(first) + _SCRAMBLE) * _GOLDEN + uint64(second)
    value = (value ^ (value >> uint64(32))) * _SCRAMBLE
    value = (value ^ (value >> uint64(32))) * _SCRAMBLE
    return int64(value ^ (value >> uint64(32)))  # type: ignore[return-value]


@helper
def uniform_draw(key: int, salt: int) -> float:
    """A uniform draw from [0, 1) that depends only on its arguments."""
    return (mix(key, salt) & (_FLOAT_STEPS - 1)) / _FLOAT_STEPS


@kernel
def _mix_each(keys: np.ndarray, salts: np.ndarray, mixed: np.ndarray) -> None:
    for index in range(len(keys)):
        mixed[index] = mix(keys[index], salts[index % len(salts)])


def mixed(keys: np.ndarray, salt: int | np.ndarray) -> np.ndarray:
    """`mix` over an array, with one salt for all or one for each."""
    result = np.empty(len(keys), int64)
    _mix_each(np.ascontiguousarray(keys), np.array(salt, int64, ndmin=1), result)
    return result


def uniform_draws(keys: np.ndarray, salt: int) -> np.ndarray:
    """`uniform_draw` over an array: one uniform draw for each key."""
    return (mixed(keys, salt) & (_FLOAT_STEPS - 1)) / _FLOAT_STEPS


@helper
def pair(first: Any, second: Any) -> Any:
    """Return one key for two numbers below 2**31. Outside a kernel, they may also be arrays."""
    return (int64(first) << _PAIR_BITS) | int64(second)


@helper
def unpaired(key: Any) -> tuple[Any, Any]:
    """Return the two numbers, or arrays, that `pair` joined."""
    return key >> _PAIR_BITS, key & ((1 << _PAIR_BITS) - 1)


@helper
def _first_slot(table: np.ndarray, key: int) -> uint64:
    """Where the search for a key starts. An unsigned index spares the test for a negative one."""
    return ((uint64(key) * _GOLDEN) >> uint64(32)) & uint64(len(table) - 1)


@helper
def _is_taken_by_another(table: np.ndarray, slot: uint64, key: int) -> bool:
    """This is one test, which seldom holds. A test of the key alone would often be mispredicted."""
    return min(uint64(table[slot, _VALUE] - MISSING), uint64(table[slot, _KEY] ^ key)) > 0  # type: ignore[return-value]


@helper
def _slot(table: np.ndarray, key: int) -> uint64:
    """The row that holds the key, or the free one where it would go."""
    slot = _first_slot(table, key)
    while _is_taken_by_another(table, slot, key):
        slot = (slot + uint64(1)) & uint64(len(table) - 1)
    return slot


@helper
def lookup(table: np.ndarray, key: int) -> int:
    """The key's value, or MISSING."""
    return table[_slot(table, key), _VALUE]


@helper
def prefetch_key(table: np.ndarray, key: int) -> None:
    """Have a key's place in the CPU's cache by the time that it is looked up."""
    prefetch(table[_first_slot(table, key)])


@kernel
def _fill(table: np.ndarray, keys: np.ndarray, values: np.ndarray) -> None:
    for index in range(len(keys)):
        slot = _slot(table, keys[index])
        table[slot, _KEY] = keys[index]
        table[slot, _VALUE] = max(table[slot, _VALUE], 0) + values[index]


def _empty_table(keys: int) -> np.ndarray:
    """A table that so many keys fill to two thirds at most. Its length is a power of two."""
    slots = 1 << (3 * keys // 2 + 1).bit_length()
    return np.full((slots, 2), MISSING, int64)


def table_of(keys: np.ndarray, values: np.ndarray, *, room: int = 1) -> np.ndarray:
    """An open-addressed table of non-negative values. The values of a repeated key add up.

    It could hold `room` times as many keys. With more room, searches are shorter, but less of it stays in the cache.
    """
    table = _empty_table(room * len(keys))
    _fill(table, np.array(keys, int64), np.array(values, int64))
    return table


@kernel
def _lookup_each(table: np.ndarray, keys: np.ndarray, values: np.ndarray) -> None:
    for index in range(len(keys)):
        values[index] = lookup(table, keys[index])


def looked_up(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """`lookup` over an array."""
    values = np.empty(len(keys), int64)
    _lookup_each(table, keys, values)
    return values


@kernel
def _number_each(table: np.ndarray, keys: np.ndarray, firsts: np.ndarray, ids: np.ndarray) -> int:
    count = 0
    for index in range(len(keys)):
        slot = _slot(table, keys[index])
        if table[slot, _VALUE] == MISSING:
            table[slot, _KEY] = keys[index]
            table[slot, _VALUE] = count
            firsts[count] = index
            count += 1
        ids[index] = table[slot, _VALUE]
    return count


def numbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct keys as they come: where each first stands, and every key's id."""
    firsts, ids = np.empty((2, len(keys)), int64)
    distinct = _number_each(_empty_table(len(keys)), keys, firsts, ids)
    return firsts[:distinct], ids

"""Numba kernels and derived tables, built on first use and kept in the user's cache folder."""

import hashlib
import inspect
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast, get_type_hints

import numba
import numpy as np
import platformdirs
from filelock import FileLock
from llvmlite import ir

Function = TypeVar("Function", bound=Callable[..., Any])
Arrays = TypeVar("Arrays", bound=tuple)

CACHE = Path(os.environ.get("GECFORGE_CACHE") or platformdirs.user_cache_dir("gecforge"))
_PIPELINES = Path(__file__).parents[1]
_PIPELINES_IMPORT = re.compile(r"^from gecforge\.pipelines\.([\w.]+) import", re.MULTILINE)
_CACHE_LINE = 64  # bytes
# Kernels fill arrays that their callers allocate, so they run without Numba's reference counting.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def _file_of(module: str) -> Path:
    """The source of a module below `gecforge.pipelines`, named as in "text.batch"."""
    path = _PIPELINES.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def _source_stamp(file: Path) -> str:
    """A hash of a module and of the pipeline modules it imports. Numba alone would miss a change in those."""
    source = file.read_text(encoding="utf-8")
    imported = "".join(_source_stamp(_file_of(module)) for module in _PIPELINES_IMPORT.findall(source))
    return hashlib.sha256((source + imported).encode()).hexdigest()[:16]


def _stamp_of(function: Callable[..., Any]) -> str:
    return _source_stamp(Path(inspect.getfile(function)))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls.

    Numba files each kernel under its argument types and the CPU, or `NUMBA_CPU_NAME` where that is set. It does
    not note `NUMBA_BOUNDSCHECK`, so checked kernels get a folder of their own: neither kind may stand in for the other.
    """
    folder = CACHE / ("checked-kernels" if numba.config.BOUNDSCHECK else "kernels") / _stamp_of(function)
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    lock_file = Path(dispatcher.stats.cache_path, f"{function.__name__}.lock")
    compile_unlocked = dispatcher.compile

    def compile_locked(signature: Any) -> Any:
        """Two processes that compile at once can mix up Numba's index of cached files. Here one waits, then loads."""
        with FileLock(lock_file):  # A new one each time, since a forked process may not use its parent's.
            return compile_unlocked(signature)

    dispatcher.compile = compile_locked
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. Numba 0.68 mistypes `:=`, so neither kind uses it."""
    return cast(Function, numba.extending.register_jitable(_nrt=False, error_model="numpy", forceinline=True)(function))


def view(function: Function) -> Function:
    """A helper that returns part of an array. Without reference counts, it has to be inlined."""
    return cast(Function, numba.njit(inline="always")(function))


@numba.extending.intrinsic
def _prefetch(typing_context: Any, address: Any) -> Any:
    """Numba has no name for this instruction, so it is taken from LLVM."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
        pointer = builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())
        for_reading, into_every_cache, as_data = map(ir.IntType(32), (0, 3, 1))
        operands = [pointer, for_reading, into_every_cache, as_data]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind), operands)

    return numba.void(address), generate


@helper
def prefetch(array: np.ndarray) -> None:
    """In a kernel: start to load an array's first items into the CPU's cache, and go on without waiting."""
    _prefetch(array.ctypes.data)


@helper
def prefetch_all(array: np.ndarray) -> None:
    """`prefetch` for the whole of a short array."""
    first = np.int64(array.ctypes.data)
    for offset in range(0, array.size * array.itemsize + _CACHE_LINE - 1, _CACHE_LINE):
        _prefetch(first + offset)


def cached_arrays(kind: type[Arrays], make: Callable[[], Arrays], inputs: Iterable[Path]) -> Arrays:
    """A named tuple of arrays, made once for this code and these files, then mapped into memory."""
    contents = hashlib.sha256(_stamp_of(make).encode())
    for path in inputs:
        contents.update(path.read_bytes())
    folder = CACHE / "tables" / f"{kind.__name__}-{contents.hexdigest()[:16]}"
    files = [f"{field}.npy" for field in cast(Any, kind)._fields]
    try:
        return kind(*(np.asarray(np.load(folder / file, mmap_mode="c")) for file in files))
    except (OSError, ValueError, EOFError):
        shutil.rmtree(folder, ignore_errors=True)
    arrays = make()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            staged = Path(scratch, "arrays")
            staged.mkdir()
            for file, array in zip(files, arrays, strict=True):
                np.save(staged / file, array)
            staged.rename(folder)
    except OSError:
        pass  # The cache is read-only, or another process filled it first.
    return arrays


def cached_on_disk(inputs: Callable[[], Iterable[Path]]) -> Callable[[Callable[[], Arrays]], Callable[[], Arrays]]:
    """Keep a function's result with `cached_arrays`. `inputs` lists the files that the function reads."""

    def decorate(make: Callable[[], Arrays]) -> Callable[[], Arrays]:
        @cache
        @wraps(make)
        def load() -> Arrays:
            return cached_arrays(get_type_hints(make)["return"], make, inputs())

        return load

    return decorate

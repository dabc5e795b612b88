"""Running rules that are written as plain Python under numba."""

import inspect
import os
import shutil
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol, TypeVar

import numba
from numba.extending import is_jitted, register_jitable

Function = TypeVar("Function", bound=Callable)


class Decorator(Protocol):
    def __call__(self, function: Function, /) -> Function: ...


def kernel_over(*modules: ModuleType, **options: Any) -> Decorator:
    """`numba.njit` for kernels that call these modules' functions, with a cache that follows their source."""
    digest = zlib.crc32("".join(map(inspect.getsource, modules)).encode())
    for module in modules:
        for _, rule in inspect.getmembers(module, inspect.isfunction):
            if rule.__module__ == module.__name__:
                # Counting references to the arrays would take longer than the rule itself.
                register_jitable(_nrt=False, forceinline=True, **options)(rule)

    def kernel(function: Function) -> Function:
        # numba watches only the kernel's own file, but it names the cache after the function.
        function.__qualname__ += f"_{digest:08x}"
        compiled = numba.njit(cache=True, nogil=True, **options)(function)
        if is_jitted(compiled):  # NUMBA_DISABLE_JIT leaves it plain, for debugging
            with suppress(OSError):
                _copy_installed_cache(function, Path(str(compiled.stats.cache_path)))
        return compiled

    return kernel


def _copy_installed_cache(function: Callable, own_cache: Path) -> None:
    """numba ignores the cache beside a source that this user cannot write to, and would compile again."""
    source = Path(inspect.getfile(function))
    installed = source.with_name("__pycache__")
    if own_cache == installed:
        return
    for index in installed.glob(f"{source.stem}.{function.__qualname__}-*.nbi"):
        own_index = own_cache / index.name
        if not own_index.exists() or own_index.stat().st_mtime < index.stat().st_mtime:
            for file in [*installed.glob(f"{index.stem}.*.nbc"), index]:
                draft = own_cache / f"{file.name}.{os.getpid()}"  # workers do this side by side
                shutil.copyfile(file, draft)
                draft.replace(own_cache / file.name)

"""Running rules that are written as plain Python under numba."""

import inspect
import zlib
from collections.abc import Callable
from types import ModuleType
from typing import Any, Protocol, TypeVar

import numba
from numba.extending import register_jitable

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
        return numba.njit(cache=True, nogil=True, **options)(function)

    return kernel

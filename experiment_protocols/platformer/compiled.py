"""The rules under numba. Once this is imported, a `@kernel` may call any function of these modules."""

import inspect
import zlib
from collections.abc import Callable
from typing import TypeVar, cast

import numba
from numba.extending import register_jitable

from experiment_protocols.platformer import controls, physics, poses

_SHARED_MODULES = (physics, controls, poses)
_SOURCE_DIGEST = zlib.crc32("".join(map(inspect.getsource, _SHARED_MODULES)).encode())

Function = TypeVar("Function", bound=Callable)

for _module in _SHARED_MODULES:
    for _, _function in inspect.getmembers(_module, inspect.isfunction):
        if _function.__module__ == _module.__name__:
            # Counting references to the arrays would take longer than the step itself.
            register_jitable(_nrt=False, forceinline=True)(_function)


def kernel(function: Function) -> Function:
    """`numba.njit` with a cache that also goes stale when the rules change.

    numba watches only the function's own file, but it names the cache after the function.
    """
    function.__qualname__ += f"_{_SOURCE_DIGEST:08x}"
    return cast(Function, numba.njit(cache=True, nogil=True)(function))

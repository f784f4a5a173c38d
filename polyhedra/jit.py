"""The decorator for compiled kernels: numba's `njit`, with a cache that is never stale and never in the way.

numba's own cache misses a change to a callee in another file, and raises where it cannot write. This one is keyed
on the sources of the kernel's module and of the modules that it imports, and is skipped where it cannot be kept.
"""

import contextlib
import functools
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.types import unliteral

F = TypeVar("F", bound=Callable[..., Any])

_IMPORT = re.compile(r"^from ([\w.]+) import", re.MULTILINE)
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}  # all but the flags that assume away NaN and infinity


@functools.cache
def _sources(module: str) -> frozenset[bytes]:
    """Digests of a module's source and of those that it imports from its own package or from this one."""
    source = Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")
    ours = {module.partition(".")[0], __package__}
    imported = [name for name in _IMPORT.findall(source) if name.partition(".")[0] in ours]
    return frozenset([hashlib.sha256(source.encode()).digest()]).union(*map(_sources, imported))


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = sorted(_sources(function.__module__))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import all that it needs to compile, scipy included. Running needs only its allocator.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the next run its speed, not this run its result
            super().save_overload(sig, data)


def _compiled(function: Callable[..., Any], **options: bool) -> Any:
    compiled = cast(Any, numba).njit(
        function, nogil=True, error_model="numpy", fastmath=_FAST_MATH, no_cfunc_wrapper=True, **options
    )
    # Left alone, numba compiles a function again for each constant that a caller passes it.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, keywords: template(tuple(map(unliteral, args)), keywords)
    return compiled


def kernel(function: F) -> F:
    """Compile a function on its first call. It releases the GIL, and divides by zero as numpy does."""
    compiled = _compiled(function, _nrt=True)
    with contextlib.suppress(RuntimeError):  # numba found no writable folder
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def _for_kernels(function: Callable[..., Any], **options: bool) -> Any:
    def refuse(*arguments: Any) -> None:
        raise TypeError(f"only kernels can call {function.__name__}; its Python form is {function.__name__}.py_func")

    # With no wrapper for Python's sake it compiles much sooner, but a call from Python would crash.
    compiled = _compiled(function, _nrt=False, no_cpython_wrapper=True, **options)
    compiled._insert, compiled._compile_for_args = lambda *arguments: None, refuse
    return compiled


def inner(function: F) -> F:
    """Compile a function that only kernels call and that allocates nothing.

    It counts no references to its arrays, which would otherwise cost more than a small function's own work.
    """
    return cast(F, _for_kernels(function))


def inlined(function: F) -> F:
    """As `inner`, and always compiled into its callers, so that a loop around it can use vector instructions."""
    return cast(F, _for_kernels(function, forceinline=True))

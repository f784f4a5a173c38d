"""The decorator for compiled kernels: numba's `njit`, with a cache that is never stale and never in the way.

numba's own cache misses a change to a callee in another file, and raises where it cannot write. This one is keyed
on the sources of the kernel's module and of the modules that it imports, and is skipped where it cannot be kept.
numba has no public way to do that, or to load a kernel without its compiler: only this file uses its internals.
"""

import contextlib
import functools
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import llvmlite.binding as llvm
import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

_IMPORT = re.compile(r"^from ([\w.]+) import", re.MULTILINE)
_NO_BITCODE = llvm.parse_assembly("").as_bitcode()
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}  # all but the flags that assume away NaN and infinity
_OPTIONS = {"error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}


@functools.cache
def _source(module: str) -> tuple[bytes, list[str]]:
    """The digest of a module's source, and the modules that it imports from its own package or from this one."""
    source = Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")
    ours = {module.partition(".")[0], __package__}
    imported = [name for name in _IMPORT.findall(source) if name.partition(".")[0] in ours]
    return hashlib.sha256(source.encode()).digest(), imported


def _stamp(module: str) -> list[bytes]:
    modules = [module]
    for name in modules:
        modules += [imported for imported in _source(name)[1] if imported not in modules]
    return sorted(_source(name)[0] for name in modules)


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _stamp(function.__module__)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import all that it needs to compile, scipy included. Running needs only its allocator.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            try:
                return self._load_overload(sig, target_context)
            except AttributeError, ImportError:  # another release left an index that names types of its own
                self.flush()
        return None

    def _load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load the machine code alone. The bitcode is slower to parse, and needed only to compile a caller."""
        codegen = target_context.codegen()
        if not (saved := self._cache_file.load(self._index_key(sig, codegen))):
            return None
        (name, kind, (machine_code, bitcode)), descriptor, *rest = saved
        codegen._engine._defined_symbols.add(descriptor.llvm_cpython_wrapper_name)  # numba would read it from there
        loaded = self._impl.rebuild(target_context, ((name, kind, (machine_code, _NO_BITCODE)), descriptor, *rest))
        loaded.library._get_module_for_linking = functools.cache(lambda: llvm.parse_bitcode(bitcode))
        return loaded

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the next run its speed, not this run its result
            super().save_overload(sig, data)


def _cached[F: Callable[..., Any]](function: F, allocates: bool, long: bool = True) -> F:
    compiled = cast(Any, numba).njit(function, nogil=long, _nrt=allocates, **_OPTIONS)
    with contextlib.suppress(RuntimeError):  # numba found no writable folder
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def awaits_caching(compiled: Any) -> bool:
    """Whether a kernel has never been compiled here, and will be kept for other processes once it is."""
    with contextlib.suppress(OSError, AttributeError, ImportError):  # it has no cache, or that is another release's
        return not compiled.signatures and not compiled._cache._cache_file._load_index()
    return False


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function on its first call. It releases the GIL, and divides by zero as numpy does."""
    return _cached(function, allocates=True)


def brief[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` of a few microseconds. It keeps the GIL, which would take longer than that to get back."""
    return _cached(function, allocates=True, long=False)


def lean[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` that allocates nothing, and so need not count references to the arrays that it slices."""
    return _cached(function, allocates=False)


def nested[F: Callable[..., Any]](function: F) -> F:
    """A function that allocates, and that only kernels call. It needs no wrapper for Python, so it compiles sooner."""
    return cast(F, register_jitable(**_OPTIONS)(function))


def inner[F: Callable[..., Any]](function: F) -> F:
    """Compile a function into the kernels that call it. It must allocate nothing. Called from Python, it is Python.

    It counts no references to its arrays, which would otherwise cost more than a small function's own work.
    """
    return cast(F, register_jitable(_nrt=False, **_OPTIONS)(function))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """As `inner`, and always inlined, so that a loop around it can use vector instructions."""
    return cast(F, register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function))

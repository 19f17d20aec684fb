"""How kernels are compiled."""

import gc
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar, TypeVar, cast

import numba
from numba.core import codegen, compiler
from numba.core.typing import templates

from checkers_env.core.compiler.cache import KernelCache
from checkers_env.core.compiler.notice import Notice

if numba.config.DISABLE_JIT:
    raise ImportError(
        "checkers_env cannot run with NUMBA_DISABLE_JIT set, because its rules use machine "
        "instructions that exist only in compiled code. Unset that variable."
    )

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function that Python or other kernels call. It releases the GIL.

    A kernel cannot allocate: its caller passes the arrays. In return arrays carry no reference
    counts, whose atomic updates would cost more than the rules do.

    A recursive kernel must call itself with exactly the types it was called with, so with no
    literal numbers or booleans. Otherwise Numba compiles a twin that its cache cannot restore.
    """
    return _compile(function, nogil=True)


def short_kernel(function: F) -> F:
    """A kernel that keeps the GIL, as it would spend longer handing it over than working."""
    return _compile(function)


def inline(function: F) -> F:
    """Compile a small function into each kernel that calls it. Python calls it uncompiled."""
    return cast(F, numba.extending.register_jitable(**_INLINE)(function))


def compiled_as(choose: Callable[..., Any]) -> Callable[[F], F]:
    """Kernels run, in place of a function, the one that `choose` returns for the types given."""

    def register(function: F) -> F:
        numba.extending.overload(function, jit_options=_INLINE, strict=False)(choose)
        vars(function)["compiled_as"] = choose  # for the cache's key
        return function

    return register


def class_of(named_tuple_type: Any) -> Any:
    """For a `compiled_as` to choose by."""
    return named_tuple_type.instance_class


def item_size(array_type: Any) -> int:
    """In bytes, for a `compiled_as` to choose by."""
    return int(array_type.dtype.bitwidth // 8)


def lowered_as(define: Callable[..., Any]) -> Callable[[F], F]:
    """An intrinsic that Python can call too. `define(*types)` gives a signature and a generator."""

    def register(function: F) -> F:
        class Typing(templates.AbstractTemplate):  # type: ignore[misc]
            key = function

            def generic(self, kinds: Any, keywords: Any) -> Any:
                return define(*kinds)[0]

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return define(*signature.args)[1](context, builder, signature, args)

        templates.infer_global(function, numba.types.Function(Typing))
        numba.extending.lower_builtin(function, numba.types.VarArg(numba.types.Any))(lower)
        vars(function)["lowered_as"] = define  # for the cache's key
        return function

    return register


def arithmetic(function: F) -> F:
    """A kernel whose floating-point sums may be reordered, so that they vectorise."""
    return _compile(function, nogil=True, fastmath={"reassoc", "contract", "nsz", "nnan"})


class Shortcut:
    """`Shortcut(kernel).call(...)` looks at the types of its arguments in the first call only.

    That look costs more than a step of the game does. It is only for arguments that this package
    made itself: an array of another type or layout would be misread.
    """

    def __init__(self, function: Any) -> None:
        self._function = function
        self.call: Callable[..., Any] = self._first_call

    def _first_call(self, *arguments: Any) -> Any:
        self.call = self._function.compile(tuple(map(numba.typeof, arguments)))
        return self.call(*arguments)


@cache
def shortcut(function: Any, *kinds: Any) -> Shortcut:
    """The one `Shortcut` to `function` for all callers whose types are told apart by `kinds`."""
    return Shortcut(function)


class _UnfinishedLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """LLVM code that is only linked into kernels, which then optimise and assemble all of it."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _InlineCompiler(compiler.Compiler):  # type: ignore[misc]
    """Numba would make machine code of each inline function, and again for each kind of caller.

    Without this, the first step of a vector environment takes 7.0 seconds to compile, not 4.9.
    """

    _results: ClassVar[dict[object, Any]] = {}

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.flags.no_compile = True
        key = function, state.args, state.flags.get_mangle_string()
        if key not in self._results:
            state.library = _UnfinishedLibrary(state.targetctx.codegen(), function.__name__)
            # Numba knows a compiled function by its entry point, which must be some built-in.
            done = super().compile_extra(function)._replace(entry_point=object().__sizeof__)
            done.target_context.insert_user_function(done.entry_point, done.fndesc, [done.library])
            self._results[key] = done
        return self._results[key]._replace(metadata={})


class _KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    """Announces a long wait. Collecting garbage meanwhile would add a tenth, and find little."""

    _notice = Notice()
    _busy = False

    def compile_extra(self, function: Any) -> Any:
        if _KernelCompiler._busy:  # with a kernel that calls this one
            return super().compile_extra(function)
        collecting = gc.isenabled()
        try:
            _KernelCompiler._busy = True
            gc.disable()
            with self._notice.while_compiling():
                return super().compile_extra(function)
        finally:
            _KernelCompiler._busy = False
            if collecting:
                gc.enable()


_COMMON = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINE = {**_COMMON, "forceinline": True, "pipeline_class": _InlineCompiler}


def _compile(function: F, **options: Any) -> F:
    compiled = numba.njit(**_COMMON, **options, pipeline_class=_KernelCompiler)(function)
    with suppress(RuntimeError):  # no writable folder at all: compile in every process
        compiled._cache = KernelCache(function, (_INLINE, options))
    return cast(F, compiled)

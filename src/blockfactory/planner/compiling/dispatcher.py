"""A kernel that compiles quickly, and that the kernels which call it take in whole."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from numba import types
from numba.core.caching import CompileResultCacheImpl
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.typing import make_concrete_template

from blockfactory.planner.compiling.cache import KernelCache
from blockfactory.runtime.claims import made_once


class _WithoutImports(CompileResultCacheImpl):
    """Loading an environment imports its module, and those of numba's own functions import SciPy."""

    def reduce(self, result: Any) -> Any:
        *rest, environments = super().reduce(result)
        return *rest, [each for each in environments if not each.globals["__name__"].startswith("numba.")]


class _QuickCache(KernelCache):
    """Loads machine code without first importing all that compiling needs, which takes most of a second."""

    _impl_class = _WithoutImports

    def _load(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def signatures(self) -> set[tuple[Any, ...]]:
        return {signature for signature, *_ in self._cache_file._load_index()}


class Kernel(CPUDispatcher):
    """`folder` keeps the machine code for each signature that Python calls it with."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any], folder: str) -> None:
        super().__init__(function, targetoptions={**options, "nopython": True, "no_cfunc_wrapper": True})
        self._folder = folder
        self._claim = Path(folder, f"{function.__module__}.{function.__name__}.claim")

    def compile(self, signature: tuple[Any, ...]) -> Any:
        if signature not in self.overloads:
            result = made_once(
                self._claim, lambda: self._loaded(signature), lambda: self._compiled(signature)
            )
            with global_compiler_lock:
                if signature not in self.overloads:  # another thread may have been quicker
                    self.add_overload(result)
        return self.overloads[signature].entry_point

    def load_stored(self) -> None:
        """Loads all the machine code that earlier runs have kept, and compiles nothing."""
        for signature in self._kept.signatures() if self._claim.exists() else ():
            if signature not in self.overloads and (result := self._loaded(signature)):
                self.add_overload(result)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Types a call from another kernel. Numba would compile this one anew for each constant argument."""
        parameters, arguments = self.fold_argument_types(arguments, keywords)
        plain, name = tuple(map(_without_constants, arguments)), self.py_func.__name__
        self._callee.compile(plain)
        template = make_concrete_template(name, name, [self._callee.overloads[plain].signature])
        return template, parameters, plain, {}

    def get_overload(self, signature: Any) -> Any:
        return self._callee.get_overload(signature)

    @cached_property
    def _kept(self) -> KernelCache:
        return _QuickCache(self.py_func, self._folder)

    @cached_property
    def _callee(self) -> Any:
        from blockfactory.planner.compiling.shortcuts import Pipeline

        options = self.targetoptions | {"no_cpython_wrapper": True}
        return CPUDispatcher(self.py_func, targetoptions=options, pipeline_class=Pipeline)

    @global_compiler_lock
    def _loaded(self, signature: tuple[Any, ...]) -> Any:
        return self.overloads.get(signature) or self._kept.load_overload(signature, self.targetctx)

    @global_compiler_lock
    def _compiled(self, signature: tuple[Any, ...]) -> Any:
        from blockfactory.planner.compiling.shortcuts import Pipeline, shortcuts

        self._cache_misses[signature] += 1
        self._compiler.pipeline_class = Pipeline
        with shortcuts(self.targetctx):
            result = self._compiler.compile(signature, None)
        result = result._replace(type_annotation=None)  # kilobytes of text that nobody reads
        for environment in result._find_referenced_environments():  # a callee needs its own to `print`
            result.library.codegen.set_env(environment.env_name, environment)
        self._kept.save_overload(signature, result)
        return result


def _without_constants(kind: Any) -> Any:
    if isinstance(kind, types.Tuple | types.UniTuple):
        return types.Tuple([_without_constants(each) for each in kind])
    return types.unliteral(kind)

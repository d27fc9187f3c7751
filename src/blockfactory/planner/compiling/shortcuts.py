"""Has numba compile a kernel in less than half of its usual time, to code that is as fast.

By itself numba optimises every function that a kernel calls, and makes machine code of it. It then links a
copy into the caller, and does all that again.
"""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any
from unittest.mock import patch

from llvmlite import binding as llvm  # type: ignore[import-untyped]
from numba.core import compiler, ir, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.targetconfig import ConfigStack


class _Library(JITCodeLibrary):
    """Is optimised, and becomes machine code, only if Python can call it."""

    @cached_property
    def _is_entry(self) -> bool:
        return any(each.name.startswith("_ZN7cpython") for each in self._final_module.functions)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        if self._is_entry:
            for module in reversed(_callees_first(self._linking_libraries, {}).values()):
                self._final_module.link_in(module, preserve=True)
            passes, builder = self._codegen._module_pass_manager()
            passes.run(self._final_module, builder)
            self._finalize_final_module()
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """Nothing links an entry. Loading it from the cache would parse all its IR, for the names alone."""
        if not self._is_entry:  # for a caller that is not one of our kernels
            whole = self._final_module.clone()
            for module in reversed(_callees_first(self._linking_libraries, {}).values()):
                whole.link_in(module, preserve=True)
            return _shareable(whole)
        names = (each.name for each in self._final_module.functions if not each.is_declaration)
        return llvm.parse_assembly("\n".join(f'define void @"{name}"() {{ ret void }}' for name in names))


def _callees_first(libraries: list[Any], found: dict[Any, Any]) -> dict[Any, Any]:
    """The module of each, and of all that it calls. The linker takes only what is called already."""
    for library in (each for each in libraries if each not in found):
        if isinstance(library, _Library):
            _callees_first(library._linking_libraries, found)
            found[library] = _shareable(library._final_module)
        else:
            found[library] = library._get_module_for_linking()
    return found


def _shareable(module: Any) -> Any:
    for function in module.functions:
        if not function.is_declaration and function.linkage == llvm.Linkage.external:
            function.linkage = "linkonce_odr"
    return module


class Pipeline(compiler.CompilerBase):
    """Numba's passes, but for the slow ones that could find nothing to do."""

    def define_pipelines(self) -> list[Any]:
        manager, idle = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state), set()
        if not any(hasattr(each, "co_code") for each in self.state.func_id.code.co_consts):
            idle.add(untyped_passes.InlineClosureLikes)
        if not self.state.flags.nrt:  # these are for making arrays, and for releasing them
            idle |= {typed_passes.NopythonRewrites, typed_passes.IRLegalization, typed_passes.AnnotateTypes}
        manager.passes = [each for each in manager.passes if each[0] not in idle]
        manager.finalize()
        return [manager]


def _variables(_: Any, parts: Any) -> list[Any]:
    """Those in a statement of numba's IR. Its own way to list them is a tenth of the work in Python."""
    found = []
    for part in parts.values() if type(parts) is dict else parts:
        if (kind := type(part)) is ir.Var:
            found.append(part)
        elif kind is ir.Expr or kind is ir.Yield:
            found += part.list_vars()
        elif kind in (list, tuple, dict):
            found += _variables(_, part)
    return found


@contextmanager
def shortcuts(context: Any) -> Iterator[None]:
    """They also reach numba's own functions, such as `min`. Its lock keeps other threads from compiling."""
    context.refresh()  # first, as numba's runtime needs machine code though Python does not call it
    codegen, typing, signatures = context.codegen(), context.typing_context, {}
    set_env, resolve = codegen.set_env, typing.resolve_function_type

    def set_env_if_any(name: str, environment: Any) -> None:
        if codegen._engine.is_symbol_defined(name):
            set_env(name, environment)

    def resolve_once(function: Any, arguments: Any, keywords: Any) -> Any:
        """Typing one `a * b` tries dozens of templates."""
        if keywords or not (flags := ConfigStack.top_or_none()):
            return resolve(function, arguments, keywords)
        if (key := (function, tuple(arguments), flags.nrt)) not in signatures:
            signatures[key] = resolve(function, arguments, keywords)
        return signatures[key]

    with ExitStack() as stack:
        stack.enter_context(patch.multiple(codegen, _library_class=_Library, set_env=set_env_if_any))
        stack.enter_context(patch.object(typing, "resolve_function_type", resolve_once))
        stack.enter_context(patch.object(ir.Inst, "_rec_list_vars", _variables))
        if gc.isenabled():
            gc.disable()
            stack.callback(gc.enable)
        yield

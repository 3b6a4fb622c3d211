"""Has Numba translate a kernel once, and LLVM optimise it only inside the entry that uses it.

Numba links, optimises and assembles each function with all of its callees, so a kernel five calls deep is
worked on six times.
"""

from collections.abc import Iterable
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import NativeLowering, NopythonRewrites

from onebit.engine.numba_internals.lowering import LeanLower


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """One kernel's own code, with its callees only listed."""

    _final_module: Any
    _shared_module: Any

    def _optimize_functions(self, module: Any) -> None:
        # Numba's output is mostly packing and unpacking of tuples. Clear that once, for all entries.
        module.data_layout = self._final_module.data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())

    def finalize(self) -> None:
        # Nothing calls a kernel's own machine code. Numba only needs a place to note its environment.
        own = self._final_module
        names = [each.name for each in own.global_variables if "NumbaEnv" in each.name]
        self._final_module = llvm.parse_assembly(
            "\n".join(f'@"{name}" = common global ptr null' for name in names)
        )
        self._final_module.triple, self._final_module.data_layout = own.triple, own.data_layout
        self._finalize_final_module()
        self._final_module = own

    def _get_module_for_linking(self) -> Any:
        """For a caller that Numba compiles the ordinary way."""
        if self._shared_module is None:
            self._shared_module = self._final_module.clone()
            _link(self._shared_module, self._linking_libraries)
            for function in _defined(self._shared_module):
                if function.linkage == llvm.Linkage.external:
                    function.linkage = "linkonce_odr"
        return self._shared_module


class _EntryLibrary(JITCodeLibrary):  # type: ignore[misc]
    _optimize_functions = _KernelLibrary._optimize_functions

    def finalize(self) -> None:
        module = self._final_module
        exported = {function.name for function in _defined(module)}
        _link(module, self._linking_libraries)
        for function in _defined(module):
            if function.name not in exported:
                # Lets LLVM drop unused arguments: a model is passed as seven or more for each array.
                function.linkage = "internal"
        # Numba's rounds of optimising before this one serve to prune reference counts, which are off.
        passes, builder = self._codegen._module_pass_manager()
        passes.run(module, builder)
        module.verify()
        self._finalize_final_module()


def _defined(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]


def _link(module: Any, libraries: Iterable[Any]) -> None:
    """Copy into `module` all the code that `libraries` reach, each part once."""
    reached = list(dict.fromkeys(libraries))
    for library in reached:  # It grows as it is walked.
        if isinstance(library, _KernelLibrary):
            module.link_in(library._final_module, preserve=True)
            reached += [each for each in dict.fromkeys(library._linking_libraries) if each not in reached]
    # Numba's own helpers come last, since only those that are already called get copied.
    for library in reached:
        if not isinstance(library, _KernelLibrary):
            module.link_in(library._get_module_for_linking(), preserve=True)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):  # type: ignore[misc]
    _name = "onebit_lowering"
    lowering_class = LeanLower


class _KernelCompiler(Compiler):  # type: ignore[misc]
    library_class: type[Any] = _KernelLibrary

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        # Numba compiles a callee again for each set of flags among its callers, so they all show one set.
        shown = ConfigStack().top()
        shown.forceinline = shown.no_cpython_wrapper = True
        shown.release_gil = False
        [pipeline] = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if each is NativeLowering else each, description)
            for each, description in pipeline.passes
            if each is not NopythonRewrites  # It fuses array expressions, which would allocate.
        ]
        pipeline.finalize()
        return [pipeline]


class _EntryCompiler(_KernelCompiler):
    library_class = _EntryLibrary


KERNEL_OPTIONS = {"pipeline_class": _KernelCompiler}
ENTRY_OPTIONS = {"pipeline_class": _EntryCompiler}

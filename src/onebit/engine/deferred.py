"""Has LLVM optimise a kernel once, inside the entry that uses it.

Numba optimises and assembles each function with all of its callees, so a kernel five calls deep is worked
on six times. Skipping that halves the wait for a first run. It takes Numba's internals, so it is used
only with the version that the tests run on; any other compiles the ordinary way.
"""

from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_TESTED_VERSION = (0, 68)


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    _final_module: Any

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # Nothing calls a kernel's own machine code. Numba only needs a place to note its environment.
        whole = self._final_module
        names = [each.name for each in whole.global_variables if "NumbaEnv" in each.name]
        self._final_module = llvm.parse_assembly(
            "\n".join(f'@"{name}" = common global ptr null' for name in names)
        )
        self._final_module.triple, self._final_module.data_layout = whole.triple, whole.data_layout
        super()._finalize_final_module()
        self._final_module = whole


class _LinkOnlyCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _LinkOnlyLibrary(
            self.state.targetctx.codegen(), self.state.func_id.func_qualname
        )
        self.state.library.enable_object_caching()
        return super().define_pipelines()


KERNEL_OPTIONS = {"pipeline_class": _LinkOnlyCompiler} if numba.version_info.short == _TESTED_VERSION else {}

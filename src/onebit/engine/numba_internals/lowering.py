"""Has Numba write less for LLVM to read. Most of it would be packing and unpacking of a model's fields."""

from collections import Counter
from typing import Any

from llvmlite import ir as llvm_ir
from numba.core import analysis, cgutils, ir
from numba.core.lowering import Lower


class _Builder(llvm_ir.IRBuilder):  # type: ignore[misc]
    def extract_value(self, whole: Any, index: Any, name: str = "") -> Any:
        """What was put into a tuple need not be taken out again."""
        path = list(index) if isinstance(index, list | tuple) else [index]
        while isinstance(whole, llvm_ir.InsertValue) and len(path) == len(whole.indices) == 1:
            if whole.indices[0] == path[0]:
                return whole.value
            whole = whole.aggregate
        return super().extract_value(whole, index, name)


def _drop_unused_tuples(function: Any) -> None:
    """Each step of building one is printed with the tuple's whole type, which runs to kilobytes."""
    reached = [
        operand
        for block in function.blocks
        for each in block.instructions
        if not isinstance(each, llvm_ir.InsertValue)
        for operand in (*each.operands, *(value for value, _ in getattr(each, "incomings", ())))
    ]
    used = set()
    while reached:
        value = reached.pop()
        if isinstance(value, llvm_ir.InsertValue) and id(value) not in used:
            used.add(id(value))
            reached += value.operands
    for block in function.blocks:
        block.instructions[:] = [
            each
            for each in block.instructions
            if id(each) in used or not isinstance(each, llvm_ir.InsertValue)
        ]


class LeanLower(Lower):  # type: ignore[misc]
    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.builder = _Builder(self.entry_block)
        self._exits: dict[int, Any] = {}

    def lower_normal_function(self, description: Any) -> None:
        super().lower_normal_function(description)
        _drop_unused_tuples(self.function)
        if ".auto." in description.modname:
            self._keep_loops_rolled()

    def _keep_loops_rolled(self) -> None:
        """Unrolling the default policies' hundreds of loops is slow and gains nothing. Others do gain."""
        rolled = self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        for header, loop in analysis.compute_cfg_from_blocks(self.blocks).loops().items():
            name = llvm_ir.MDValue(self.module, [], name=str(len(self.module.metadata)))
            name.operands = (name, rolled)  # LLVM knows a loop by a node that refers to itself.
            for label in loop.body:
                if header in self.blocks[label].terminator.get_targets():
                    self._exits[id(self.blocks[label])].set_metadata("llvm.loop", name)

    def post_block(self, block: Any) -> None:
        super().post_block(block)
        self._exits[id(block)] = self.builder.block.terminator

    def _find_singly_assigned_variable(self) -> None:
        # On the stack, each use of a model would copy its hundreds of fields.
        # Numba keeps off it those that stay within a block. Any will do that is set before it is used.
        blocks = self.func_ir.blocks
        assigned = [
            (each.target.name, label) for label in blocks for each in blocks[label].find_insts(ir.Assign)
        ]
        homes, counts = dict(assigned), Counter(name for name, _ in assigned)
        values = {name for name in counts if counts[name] == 1} - analysis.must_use_alloca(blocks)
        dominators = analysis.compute_cfg_from_blocks(blocks).dominators()
        for label, used in analysis.compute_use_defs(blocks).usemap.items():
            # Blocks are translated in the order of their labels.
            earlier = {each for each in dominators.get(label, ()) if each < label}
            values -= {name for name in used if homes.get(name) not in earlier}
        self._singly_assigned_vars = set() if self.func_ir.func_id.is_generator else values
        self._blk_local_varmap: dict[str, Any] = {}

    def alloca_lltype(self, name: str, lltype: Any, datamodel: Any = None) -> Any:
        """Numba asks LLVM for each variable's size, which only a debugger needs."""
        if self.context.enable_debuginfo:
            return super().alloca_lltype(name, lltype, datamodel)
        return cgutils.alloca_once(self.builder, lltype, name=name)

    def delvar(self, name: str) -> None:
        """With no reference counts there is nothing to release."""

"""The build hook of `make wheel`: it adds the precompiled code, and says what that code was built for."""

import json
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CPU = "x86-64-v3"
# The code links to no library itself. It runs inside Numba, whose own wheels have this platform.
PLATFORM = "manylinux_2_28_x86_64"


class Precompiled(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = Path(self.root, "build", "precompiled")
        record = folder / f"{CPU}.json"
        built_with = json.loads(record.read_text()) if record.exists() else {}
        python = "cp{}{}".format(*sys.version_info)
        expected = {"system": "x86_64-unknown-linux-gnu", "python": f"cpython-{python[2:]}"}
        if not expected.items() <= built_with.items():
            raise RuntimeError(
                f"{folder} has no code for {CPU} and {expected}. Run `make wheel` on Linux with such a "
                "processor. Elsewhere, `python -m build` makes a wheel that has no compiled code."
            )
        build_data["pure_python"], build_data["tag"] = False, f"{python}-{python}-{PLATFORM}"
        build_data["dependencies"] += [f"{name}=={built_with[name]}" for name in ("numba", "llvmlite")]
        for path in folder.glob(f"*{CPU}.*"):
            build_data["force_include"][str(path)] = f"onebit/precompiled/{path.name}"

"""Machine code kept on disk is never stale, never another closure's, and never required."""

import importlib.util
import os
import shutil
import subprocess
import sys
from collections import namedtuple

import numba
import numpy as np
import pytest

from onebit.engine.compiler import entry, kernel
from onebit.engine.numba_internals import cache, targets

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="needs the compiler")

HEADER = "from onebit.engine.compiler import entry, kernel\n"
FACTORY = f"""{HEADER}
@kernel
def double(x):
    return 2 * x

@kernel
def square(x):
    return x * x

def closed_over(part):
    @entry
    def run(x):
        return part(x)
    return run
"""
PART = HEADER + "@kernel\ndef part():\n    return {}\n"
ENTRIES = f"""{HEADER}
import by_attribute
from by_name import part as named
from edited_while_running import part as early
from constant import VALUE

@kernel
def middle():
    return named()

@entry
def through_a_kernel():
    return middle()

@entry
def through_a_module():
    return by_attribute.part()

@entry
def through_a_constant():
    return VALUE

@entry
def imported_before_the_edit():
    return early()
"""
ROUTES = ["through_a_kernel", "through_a_module", "through_a_constant", "imported_before_the_edit"]


def start(folder, code, **settings):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")} | settings
    # -B, since Python's own bytecode cache misses an edit of equal length within one second.
    return subprocess.Popen(
        [sys.executable, "-B", "-c", code],
        cwd=folder,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def finish(process):
    output, _ = process.communicate()
    assert process.returncode == 0
    return output.split()


def machine_code(folder):
    """A file that is written again gets a new inode."""
    return {path: path.stat().st_ino for path in folder.rglob("*.code")}


def test_closures_compiled_by_two_processes_at_once_are_kept_apart_and_reused(tmp_path):
    (tmp_path / "factory.py").write_text(FACTORY)
    code = "from factory import *; print(flush=True); input(); print(closed_over({})(5))"
    processes = [start(tmp_path, code.format(part)) for part in ("double", "square")]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [finish(process) for process in processes] == [["10"], ["25"]]
    written = machine_code(tmp_path)
    assert len(written) == 2
    both = "from factory import *; print(closed_over(square)(5), closed_over(double)(5))"
    assert finish(start(tmp_path, both)) == ["25", "10"]
    assert machine_code(tmp_path) == written


@pytest.fixture(scope="module")
def results_around_an_edit(tmp_path_factory):
    """What each entry gives in one process, and in the next after every part has changed from 1 to 2."""
    folder = tmp_path_factory.mktemp("edits")
    (folder / "entries.py").write_text(ENTRIES)

    def write_parts(value):
        (folder / "constant.py").write_text(f"VALUE = {value}")
        for name in ("by_attribute", "by_name", "edited_while_running"):
            (folder / f"{name}.py").write_text(PART.format(value))

    write_parts(1)
    calls = "; ".join(f"print({route}())" for route in ROUTES)
    upgrade = f"import pathlib; pathlib.Path('edited_while_running.py').write_text({PART.format(2)!r})"
    before = finish(start(folder, f"from entries import *; {upgrade}; {calls}"))
    write_parts(2)
    after = finish(start(folder, f"from entries import *; {calls}"))
    return dict(zip(ROUTES, zip(before, after, strict=True), strict=True))


@pytest.mark.parametrize("route", ROUTES)
def test_an_edit_in_another_file_is_noticed(results_around_an_edit, route):
    assert results_around_an_edit[route] == ("1", "2")


@pytest.fixture
def factory(tmp_path, monkeypatch):
    """The throwaway module, imported here, as if onebit were installed beside it."""
    for variable in ("NUMBA_CACHE_DIR", "ONEBIT_PRECOMPILED"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(cache, "_PACKAGE", tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "factory.py").write_text(FACTORY)
    spec = importlib.util.spec_from_file_location("factory", tmp_path / "factory.py")
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "factory", module)
    spec.loader.exec_module(module)
    return module


def test_only_entries_that_have_long_gone_unused_are_pruned(factory, tmp_path):
    def compile_and_list(part):
        before = machine_code(tmp_path).keys()
        factory.closed_over(part)(5)
        return machine_code(tmp_path).keys() - before

    doubling = compile_and_list(factory.double)
    squaring = compile_and_list(factory.square)
    assert machine_code(tmp_path).keys() == doubling | squaring > squaring > set()

    stranger = next(iter(squaring)).with_name("other.txt")
    stranger.touch()
    for path in (stranger, *machine_code(tmp_path)):
        os.utime(path, (0, 0))
    assert not compile_and_list(factory.square)
    factory.closed_over(factory.square)(0.5)
    assert squaring < machine_code(tmp_path).keys()
    assert not doubling & machine_code(tmp_path).keys()
    assert stranger.exists()


DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "overwritten": lambda path: path.write_bytes(b"not a pickle"),
    "one byte changed": lambda path: path.write_bytes(
        bytes(byte ^ (place == 999) for place, byte in enumerate(path.read_bytes()))
    ),
}


def square_of(factory, number):
    """By a new entry, as in a new process. Also whether its machine code came from the disk."""
    run = factory.closed_over(factory.square)
    return run(number), bool(run.dispatcher.stats.cache_hits)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_once(factory, tmp_path, damage):
    square_of(factory, 5)
    (path,) = machine_code(tmp_path)
    DAMAGE[damage](path)
    assert [square_of(factory, 5) for _ in range(2)] == [(25, False), (25, True)]


def test_it_runs_when_a_file_can_be_neither_read_nor_replaced(factory, tmp_path):
    square_of(factory, 5)
    (path,) = machine_code(tmp_path)
    path.unlink()
    path.mkdir()  # This stops even root.
    (tmp_path / "user").touch()
    assert [square_of(factory, number) for number in (5, 0.5, 5)] == [(25, False), (0.25, False), (25, False)]


@pytest.mark.skipif(os.name != "posix", reason="the user's cache folder is moved by POSIX variables")
def test_it_runs_with_no_writable_folder(factory, tmp_path, monkeypatch):
    # A file in the folder's place stops even root, whom permissions do not.
    (tmp_path / "__pycache__").touch()
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "__pycache__"))
    assert factory.closed_over(factory.square)(5) == 25
    assert not machine_code(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is moved by XDG_CACHE_HOME")
def test_an_install_that_is_read_only_caches_in_the_users_folder(factory, tmp_path):
    (tmp_path / "__pycache__").touch()
    assert [square_of(factory, 5) for _ in range(2)] == [(25, False), (25, True)]
    assert machine_code(tmp_path / "user")


def test_kernels_typed_at_a_prompt_are_told_apart(factory):
    def typed(body):
        names = {"__name__": "factory"}
        exec(f"def part(x): return {body}", names)
        return kernel(names["part"])

    assert [factory.closed_over(typed(body))(5) for body in ("x + 1", "x + 2", "x - 2")] == [6, 7, 3]


def test_every_value_that_is_closed_over_counts(factory):
    def reading(table, convert):
        return entry(lambda: convert(table[1000]))

    tables = [np.zeros(2001), np.eye(1, 2001, 1000)[0] * 2.5]  # They print alike.
    assert [reading(table, convert)() for table in tables for convert in (int, np.float32)] == [0, 0, 2, 2.5]


def test_named_tuples_that_differ_in_the_order_of_their_fields_are_told_apart(factory):
    results = [entry(lambda pair: pair.a)(namedtuple("Pair", fields)(1, 2)) for fields in ("a b", "b a")]
    assert results == [1, 2]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder in which an entry was precompiled, as a wheel's are."""
    folder = tmp_path_factory.mktemp("built")
    (folder / "factory.py").write_text(FACTORY)
    code = (
        "from factory import *; from onebit.engine.numba_internals import cache; "
        "cache.start_precompiling(); print(closed_over(square)(5))"
    )
    portable = {"NUMBA_CPU_NAME": targets.portable_target().cpu, "NUMBA_CPU_FEATURES": ""}
    assert finish(start(folder, code, ONEBIT_PRECOMPILED="precompiled", **portable)) == ["25"]
    return folder


@pytest.fixture
def installed(built, tmp_path):
    shutil.copytree(built / "precompiled", tmp_path / "precompiled")
    return machine_code(tmp_path)


def test_precompiled_code_runs_from_another_folder_without_loading_the_compiler(factory, installed, tmp_path):
    code = "from factory import *; import sys; print(closed_over(square)(5), 'scipy.linalg' in sys.modules)"
    assert finish(start(tmp_path, code, ONEBIT_PRECOMPILED="precompiled")) == ["25", "False"]
    assert square_of(factory, 5) == (25, True)
    assert machine_code(tmp_path) == installed


def test_other_code_is_cached_apart_from_the_precompiled(factory, installed, tmp_path):
    for path in installed:
        os.utime(path, (0, 0))
    assert [square_of(factory, 0.5) for _ in range(2)] == [(0.25, False), (0.25, True)]
    assert machine_code(tmp_path / "precompiled") == installed


@pytest.mark.parametrize("part", cache.BUILT_WITH)
def test_code_for_another_version_is_not_run(factory, installed, monkeypatch, part):
    monkeypatch.setitem(cache.BUILT_WITH, part, "another")
    assert square_of(factory, 5) == (25, False)


@pytest.mark.parametrize(("setting", "value"), [("BOUNDSCHECK", 1), ("LOOP_VECTORIZE", 0), ("CPU_NAME", "")])
def test_code_for_other_settings_is_not_run(factory, installed, monkeypatch, setting, value):
    monkeypatch.setattr(numba.config, setting, value)
    assert square_of(factory, 5) == (25, False)


@pytest.mark.parametrize("feature", ["avx2", "fma", "bmi2", "movbe"])
def test_code_for_a_better_processor_is_not_run(factory, installed, monkeypatch, feature):
    if targets.portable_target().cpu != "x86-64-v3":
        pytest.skip("needs a processor of the family x86-64-v3")
    own = targets.own_target()
    lesser = own._replace(features=own.features.replace(f"+{feature},", f"-{feature},"))
    monkeypatch.setattr(targets, "own_target", lambda: lesser)
    assert square_of(factory, 5) == (25, False)


def test_code_that_needs_numbas_allocator_loads_in_a_new_process(tmp_path):
    (tmp_path / "allocating.py").write_text(
        f"{HEADER}import numba, numpy\n"
        "ones = numba.njit(lambda count: len(numpy.empty(count)), _nrt=True)\n"
        "run = entry(lambda count: ones(count))"
    )
    code = "from allocating import run; print(run(3), len(run.dispatcher.stats.cache_hits))"
    assert [finish(start(tmp_path, code)) for _ in range(2)] == [["3", "0"], ["3", "1"]]

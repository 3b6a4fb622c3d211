"""Machine code kept on disk is never stale, never another closure's, and never required."""

import importlib.util
import os
import subprocess
import sys

import numba
import pytest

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


def start(folder, code):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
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
    return {path: path.stat().st_ino for path in folder.rglob("*.nb[ic]")}


def test_closures_compiled_by_two_processes_at_once_are_kept_apart_and_reused(tmp_path):
    (tmp_path / "factory.py").write_text(FACTORY)
    code = "from factory import *; print(flush=True); input(); print(closed_over({})(5))"
    processes = [start(tmp_path, code.format(part)) for part in ("double", "square")]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [finish(process) for process in processes] == [["10"], ["25"]]
    # The swap needs an index that both write, so this holds or fails whoever wins the race.
    assert len(list(tmp_path.rglob("*.nbi"))) == 2
    written = machine_code(tmp_path)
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
    """The throwaway module, imported here, with its cache beside it."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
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

    stranger = tmp_path / "__pycache__" / "other.run_0-1.nbi"
    stranger.touch()
    for path in machine_code(tmp_path):
        os.utime(path, (0, 0))
    assert not compile_and_list(factory.square)
    assert machine_code(tmp_path).keys() == squaring | {stranger}
    assert all(path.stat().st_mtime > 0 for path in squaring)


DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "overwritten": lambda path: path.write_bytes(b"not a pickle"),
}


def square_of(factory, number):
    """By a new entry, as in a new process. Also whether its machine code came from the disk."""
    run = factory.closed_over(factory.square)
    return run(number), bool(run.dispatcher.stats.cache_hits)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_once(factory, tmp_path, damage, suffix):
    square_of(factory, 5)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    DAMAGE[damage](path)
    assert [square_of(factory, 5) for _ in range(2)] == [(25, False), (25, True)]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_it_runs_when_a_file_can_be_neither_read_nor_replaced(factory, tmp_path, suffix):
    square_of(factory, 5)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.unlink()
    path.mkdir()  # This stops even root.
    assert [square_of(factory, number) for number in (5, 0.5, 5)] == [(25, False), (0.25, False), (25, False)]


@pytest.mark.skipif(os.name != "posix", reason="the user's cache folder is moved by POSIX variables")
def test_it_runs_with_no_writable_folder(factory, tmp_path, monkeypatch):
    # A file in the folder's place stops even root, whom permissions do not.
    (tmp_path / "__pycache__").touch()
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "__pycache__"))
    assert factory.closed_over(factory.square)(5) == 25
    assert not machine_code(tmp_path)

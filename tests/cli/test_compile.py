"""`onebit compile`. `.ci/run` runs it in full, for the wheel, and checks that nothing is left to compile."""

import json
import subprocess
from pathlib import Path

import pytest

from onebit.engine.numba_internals.targets import own_target, portable_target
from onebit.precompiling.warm_up import WARM_UPS


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Each warm-up's process is replaced by one file, named for the processor that it was asked for."""

    def run(arguments, env, **_):
        path = Path(env["ONEBIT_PRECOMPILED"], f"{arguments[-1]}.0.{env['NUMBA_CPU_NAME']}.code")
        path.write_bytes(bytes(100_000))
        return subprocess.CompletedProcess(arguments, 0, f"{path.name}\n", "")

    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.setenv("ONEBIT_PRECOMPILED", str(tmp_path))
    return tmp_path


def test_a_whole_run_leaves_only_what_is_needed(command, folder):
    cpu = portable_target().cpu
    kept = {"notes.txt", "old.0.another-cpu.code"}
    for name in (*kept, f"old.0.{cpu}.code"):
        (folder / name).touch()
    status, output, _ = command("compile")
    assert (status, output) == (0, f"0.5 MB of code for {cpu} is in {folder}\n")
    made = {f"{part}.0.{cpu}.code" for part in WARM_UPS} | {f"{cpu}.json"}
    assert {path.name for path in folder.iterdir()} == kept | made
    assert json.loads((folder / f"{cpu}.json").read_text()).keys() >= {"numba", "llvmlite", "python"}


def test_a_part_is_added_to_what_is_there(command, folder):
    cpu = own_target().cpu
    (folder / f"old.0.{cpu}.code").touch()
    assert command("compile", "tagger", "--native")[0] == 0
    assert {path.name for path in folder.iterdir()} == {f"old.0.{cpu}.code", f"tagger.0.{cpu}.code"}


def test_a_misspelt_part_is_refused(command, folder):
    status, _, errors = command("compile", "clasifier")
    assert status == 2
    assert "classifier" in errors
    assert not list(folder.iterdir())


def test_a_folder_that_cannot_be_written_is_named(command, folder, monkeypatch):
    (folder / "file").touch()
    monkeypatch.setenv("ONEBIT_PRECOMPILED", str(folder / "file" / "code"))
    status, _, errors = command("compile")
    assert status == 2
    assert f"Cannot write to {folder / 'file' / 'code'}" in errors


def test_a_failure_is_reported_and_deletes_nothing(command, folder, monkeypatch):
    (old := folder / f"old.0.{portable_target().cpu}.code").touch()
    monkeypatch.setattr(
        subprocess, "run", lambda *_, **__: subprocess.CompletedProcess([], 1, "", "No space")
    )
    status, _, errors = command("compile")
    assert status == 2
    assert "No space" in errors
    assert list(folder.iterdir()) == [old]

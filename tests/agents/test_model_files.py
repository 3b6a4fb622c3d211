"""Saving is all or nothing, and a damaged file is never taken for a model."""

import errno
import json
import os
import pickle
import re
import stat
import tracemalloc

import numpy as np
import pytest
import safetensors.numpy
from inspection import file_bytes, saved_bytes
from problems import blobs, play

import onebit
from onebit.agents.saving import model_file
from onebit.classifier.auto import model as auto_classifier
from onebit.recommender.auto import model as auto_recommender
from onebit.tagger.auto import model as auto_tagger

ENCODER = {
    "bare": "",
    "guess_codes": True,
    "width": 5,
    "first_index": None,
    "limit": 8,
    "reserved": None,
    "fields": {},
}


@pytest.fixture
def agent():
    agent = onebit.Classifier(range(3), policy="bpa:epsilon=0.25", seed=0, max_pending=7)
    play(agent, *blobs(20))
    agent.choose(np.ones(5))
    return agent


@pytest.fixture
def path(agent, tmp_path):
    agent.save(tmp_path / "router.onebit")
    return tmp_path / "router.onebit"


def assert_unloadable(path, content, message=None):
    path.write_bytes(content)
    with pytest.raises(onebit.ModelFileError, match=message) as caught:
        onebit.load(path)
    assert path.name in str(caught.value)


def test_one_file_holds_the_whole_agent(agent, path):
    loaded = onebit.load(str(path))
    assert list(path.parent.iterdir()) == [path]
    assert (type(loaded), loaded.actions, loaded.policy) == (onebit.Classifier, agent.actions, agent.policy)
    assert loaded.pending == 1
    assert saved_bytes(loaded) == saved_bytes(agent)
    assert play(loaded, *blobs(20, seed=1)) == play(agent, *blobs(20, seed=1))
    for _ in range(20):
        loaded.choose(np.ones(5))
    assert loaded.pending == 7


def test_the_file_is_plain_safetensors_and_spells_out_default_parameters(agent, path):
    description = json.loads(safetensors.numpy.load_file(path)["description"].tobytes())
    assert all(f"{name}=" in description["policy"] for name in agent.policy.parameters())


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_a_pickled_agent_is_an_independent_equal(agent, protocol):
    before, clone = saved_bytes(agent), pickle.loads(pickle.dumps(agent, protocol))
    decisions = play(clone, *blobs(20, seed=1))
    assert saved_bytes(agent) == before
    assert play(agent, *blobs(20, seed=1)) == decisions


def test_a_flipped_bit_anywhere_is_noticed(path):
    content = path.read_bytes()
    for position in [*range(128), *range(128, len(content), 23), len(content) - 1]:
        damaged = bytearray(content)
        damaged[position] ^= 1 << position % 8
        assert_unloadable(path, damaged, "damaged|newer")


def test_a_file_cut_short_or_extended_is_noticed(path):
    content = path.read_bytes()
    for length in [1, 7, 8, *range(9, len(content), 97), len(content) - 1]:
        assert_unloadable(path, content[:length], "cut short")
    assert_unloadable(path, content + b"\0", "damaged")
    assert_unloadable(path, b"", "empty")


def test_a_newer_format_asks_for_an_upgrade(path):
    assert_unloadable(path, re.sub(rb"format=\d", b"format=9", path.read_bytes()), "newer format 9.*Upgrade")


def test_files_of_other_kinds_are_refused(path):
    for content in (b"a,b\n1,2\n", pickle.dumps({"a": 1}), safetensors.numpy.save({"w": np.ones(3)})):
        assert_unloadable(path, content, "not a onebit model")


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    with pytest.raises(onebit.ModelFileError, match=r"no model file .*absent"):
        onebit.load(tmp_path / "absent")
    with pytest.raises(onebit.ModelFileError, match="Cannot read"):
        onebit.load(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        {"kind": "oracle"},
        {"policy": "unheard-of"},
        {"policy": "confidit"},
        {"features": 99},
        {"actions": None},
        {"encoder": ENCODER | {"fields": {"x": {"kind": "colour"}}}},
        {"encoder": ENCODER | {"limit": 1.5}},
    ],
    ids=str,
)
def test_an_intact_file_whose_description_does_not_fit_is_refused(path, change):
    description, arrays = model_file.decode(path.read_bytes(), "the model")
    assert_unloadable(path, model_file.encode(model_file.Snapshot(description | change, arrays)))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("policy.weights", np.nan),
        ("pending.indices", 99),
        ("pending.indices", -1),
        ("pending.values", np.nan),
        ("pending.action", 3),
        ("pending.probability", 0),
        ("scaler.centred", 99),
    ],
)
def test_an_intact_file_with_impossible_numbers_is_refused(path, name, value):
    """Compiled code checks no bounds, so loading has to."""
    description, arrays = model_file.decode(path.read_bytes(), "the model")
    arrays[name] = np.full_like(arrays[name], value)
    assert_unloadable(path, model_file.encode(model_file.Snapshot(description, arrays)))


@pytest.mark.parametrize(
    ("step", "failure", "raised"),
    [
        ("fsync", OSError(errno.ENOSPC, "No space left on device"), onebit.ModelFileError),
        ("replace", OSError(errno.EACCES, "Permission denied"), onebit.ModelFileError),
        ("fsync", KeyboardInterrupt(), KeyboardInterrupt),
    ],
    ids=["full-disk", "locked-file", "interrupt"],
)
def test_a_failed_save_keeps_the_old_file_and_leaves_no_litter(
    agent, path, monkeypatch, step, failure, raised
):
    def fail(*arguments):
        raise failure

    old = path.read_bytes()
    agent.choose(np.ones(5))
    with monkeypatch.context() as patch:
        patch.setattr(os, step, fail)
        with pytest.raises(raised):
            agent.save(path)
    assert path.read_bytes() == old
    assert list(path.parent.iterdir()) == [path]
    agent.save(path)
    assert onebit.load(path).pending == 2


def test_saving_where_no_file_can_be_is_a_clear_error(agent, tmp_path):
    (tmp_path / "folder").mkdir()
    for target in (tmp_path / "absent" / "model", tmp_path / "folder"):
        with pytest.raises(onebit.ModelFileError, match="Cannot write"):
            agent.save(target)
    with pytest.raises(onebit.InputError, match="path"):
        agent.save(None)
    assert [each.name for each in tmp_path.rglob("*")] == ["folder"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and file modes")
def test_saving_again_keeps_a_link_and_the_files_mode(agent, path):
    path.chmod(0o640)
    link = path.with_name("latest")
    link.symlink_to(path)
    agent.choose(np.ones(5))
    agent.save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert onebit.load(path).pending == 2


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_new_file_is_its_owners_alone(agent, tmp_path):
    before = os.umask(0)
    try:
        agent.save(tmp_path / "new")
    finally:
        os.umask(before)
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == 0o600


def test_a_write_that_is_refused_midway_keeps_the_old_file(agent, path):
    resource, old = pytest.importorskip("resource"), path.read_bytes()
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(old) // 2, before[1]))
    try:
        with pytest.raises(onebit.ModelFileError, match=r"Cannot write .*too large"):
            agent.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (old, [path])


def test_saving_copies_the_model_only_once(tmp_path):
    agent = onebit.Classifier(range(500), policy="bpa", seed=0)
    agent.learn(agent.choose(np.arange(1000.0)), True)
    tracemalloc.start()
    try:
        agent.save(tmp_path / "large")
        assert tracemalloc.get_traced_memory()[1] < 1.5 * (tmp_path / "large").stat().st_size
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("job", [onebit.Classifier, onebit.Tagger, onebit.Recommender])
def test_a_file_holds_the_values_that_auto_starts_from_so_retuning_them_cannot_change_it(job):
    arrays = model_file.decode(file_bytes(job(range(3))), "the model").arrays
    if job is onebit.Recommender:
        assert np.exp(arrays["policy.hyperparameters"][0]) == pytest.approx(auto_recommender.START_VARIANCES)
        assert np.diag(arrays["policy.hyperparameter_covariances"][0]) == pytest.approx(
            auto_recommender.HYPERPARAMETER_VARIANCES
        )
        return
    start = auto_classifier if job is onebit.Classifier else auto_tagger
    assert arrays["policy.mixture"] == pytest.approx(start.START_WEIGHTS)
    assert arrays["policy.mixture_covariance"] == pytest.approx(np.diag(start.START_VARIANCES))
    assert arrays["policy.priors"] == pytest.approx(start.START_PRIORS)


def test_a_small_file_that_claims_a_huge_model_is_refused_before_room_is_made(path):
    description, arrays = model_file.decode(path.read_bytes(), "the model")
    content = model_file.encode(model_file.Snapshot(description | {"features": 10**6}, arrays))
    tracemalloc.start()
    try:
        assert_unloadable(path, content, "wrong shape")
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()

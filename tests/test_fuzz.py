"""Whatever a parser is given, it gives a result or raises one of onebit's own errors."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from inspection import file_bytes
from mutations import damaged_texts, damaged_values

import onebit
from onebit.agents.agent import restore
from onebit.agents.saving import model_file
from onebit.cli.sweep import parse_grid
from onebit.engine.registry import resolve
from onebit.simulation.sweeping.results_file import ResultsFile
from onebit.simulation.tasks.environment_specs import from_spec

FILES = {
    "a.csv": b'a,b,c,label\n1.5,x,2024-01-31,cat\n2,"y, z",2024-02-01,dog\n3,x,2024-03-01,cat\n',
    "b.csv": b"Title\n\na;b;tags\nkg;m;\n1,5;$12;a|b\n1.234,5;$3;b\n2;$4;a\n",
    "a.arff": b"@relation r\n@attribute a real\n@attribute 'b c' {x,'y z'}\n@attribute class {p,q}\n"
    b"@data\n1,x,p\n?,'y z',q\n",
    "b.arff": b"@relation 'r: -C 2'\n@attribute t {0,1}\n@attribute u {0,1}\n@attribute a real\n"
    b"@data\n{0 1,2 1.5}\n{1 1}\n",
    "a.svm": b"+1 1:0.5 3:-2\n-1\n1 qid:3 2:1e3 7:.12345678901234567890 # c\n",
    "a.jsonl": b'{"a":1,"b":{"c":[1,2]},"label":"p"}\n{"a":2.5,"t":["u"],"label":"q"}\n',
}
SPECS = {
    "policy": (b"bpa:epsilon=0.1,C=0.01", lambda spec: resolve(spec, "classifier")),
    "means": (b"gaussian:1/0,0/1,sigma=2", from_spec),
    "drawn": (b"linear:features=3,arms=4,sets=2,norm=1,seed=1", from_spec),
    "grid": (b"epsilon=0,0.1", lambda spec: parse_grid([spec])),
}


def assert_taken_or_refused(use, samples):
    """Some of each, or else the samples would prove little."""
    outcomes = set()
    for sample in samples:
        try:
            use(sample)
            outcomes.add("taken")
        except onebit.Error:
            outcomes.add("refused")
    assert outcomes == {"taken", "refused"}


def stored(archive, name):
    with zipfile.ZipFile(Path(__file__).parent / "promises" / "formats" / archive) as packed:
        return packed.read(name)


def written(path, content):
    if isinstance(content, list):
        content = "".join(json.dumps(record) + "\n" for record in content).encode()
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("name", FILES)
def test_data_files(tmp_path, name):
    assert_taken_or_refused(
        lambda content: onebit.read(written(tmp_path / name, content)), damaged_texts(FILES[name], 30)
    )


@pytest.mark.parametrize("kind", SPECS)
def test_specs(kind):
    sample, parse = SPECS[kind]
    assert_taken_or_refused(parse, (each.decode(errors="replace") for each in damaged_texts(sample, 200)))


def test_the_own_log(tmp_path):
    def use(records):
        onebit.evaluate(written(tmp_path / "log.jsonl", records), "uniform")

    records = list(map(json.loads, stored("log-1.zip", "log.jsonl").splitlines()))
    assert_taken_or_refused(use, damaged_values(records, 60))


def test_a_sweeps_results(tmp_path):
    def use(records):
        ResultsFile(written(tmp_path / "runs.jsonl", records), {}, ["error_rate"])

    records = list(map(json.loads, stored("sweep-1.zip", "runs.jsonl").splitlines()))
    assert_taken_or_refused(use, damaged_values(records, 100))


@pytest.mark.parametrize("name", ["classifier-bpa", "tagger-bpas", "recommender-ucb1", "experiment-uniform"])
def test_a_model_with_a_right_checksum_is_refused_or_plays_and_saves(name):
    description, arrays = model_file.decode(stored("models-1.zip", f"{name}.onebit"), name)

    def use(snapshot):
        agent = restore(model_file.encode(model_file.Snapshot(*snapshot)), name)
        if isinstance(agent, onebit.Experiment):
            agent.learn(agent.choose(), dict.fromkeys(agent.result().means[agent.actions[0]], 0.5))
        else:
            agent.learn(agent.choose({"text": "new"}), [] if isinstance(agent, onebit.Tagger) else True)
        file_bytes(agent)

    described = [(each, arrays) for each in damaged_values(description, 80)]
    filled = [
        (description, arrays | {key: np.full(array.shape, value).astype(array.dtype)})
        for key, array in arrays.items()
        for value in (-1, 10**9)
    ]
    assert_taken_or_refused(use, described + filled)

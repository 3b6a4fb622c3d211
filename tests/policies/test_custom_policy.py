"""The manual's policy, as a file outside the package. Only other processes import it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import onebit
from onebit.extending import ClassifierPolicy

ROOT = Path(__file__).resolve().parents[2]
TRAIN = """
import logistic_sgd, onebit
agent = onebit.Classifier(["billing", "bugs"], policy="logistic-sgd:eta=3", seed=0)
agent.teach("it crashes", "bugs")
agent.save("router.onebit")
print(agent.choose("it crashes").probability, onebit.simulate("digits", "logistic-sgd", seed=0).error_rate)
"""
LOAD = """
import logging, logistic_sgd, onebit, sys
logging.basicConfig(level=logging.INFO, stream=sys.stdout)  # Compiling would say so.
agent = onebit.load("router.onebit")
print(agent.choose("it crashes").probability, onebit.simulate("digits", "logistic-sgd", seed=0).error_rate)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    page = (ROOT / "docs/guides/custom-policy.md").read_text()
    (folder / "logistic_sgd.py").write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0])
    return folder


def python(folder, *arguments):
    path = os.pathsep.join([str(folder), str(Path(onebit.__file__).parents[1])])
    command, environment = [sys.executable, *arguments], os.environ | {"PYTHONPATH": path}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_it_is_compiled_once_and_loads_wherever_it_is_imported(folder):
    trained = python(folder, "-c", TRAIN)
    assert float(trained.split()[1]) < 0.5
    assert python(folder, "-c", LOAD) == trained
    with pytest.raises(onebit.ModelFileError, match=r"'logistic-sgd'.*import its module"):
        onebit.load(folder / "router.onebit")


def test_it_passes_the_contract_suite(folder):
    suite = str(ROOT / "tests" / "policies")
    report = python(folder, "-m", "pytest", "-p", "logistic_sgd", suite, "-k", "logistic-sgd")
    assert int(re.findall(r"(\d+) passed", report)[-1]) > 20


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(onebit.InputError, match="already has the classifier policy 'bpa'"):

        class Impostor(ClassifierPolicy):
            name = "bpa"

"""Each page's Python and shell examples run in order, in one folder, and print what the page shows.

With ONEBIT_REWRITE_OUTPUTS=1, what they print is written into the pages.
"""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import pytest
from http_server import serving
from manual import DOCS, PAGES, ROOT, examples, figures, show_outputs, words

import onebit
from onebit.engine.registry import registered

TUTORIAL, PRODUCTION, HTTP = DOCS / "tutorial.md", DOCS / "guides/production.md", DOCS / "reference/http.md"
OTHERS = [page for page in PAGES if examples(page) and page not in (TUTORIAL, PRODUCTION, HTTP)]
ADDRESS = "http://127.0.0.1:8000"
NOT_RUN = re.compile(
    r"(pip|make|dask|sqlite3|pg_dump) "  # Other programs.
    r"|onebit (serve|compile)"  # The test serves in its own process, and compiles what it needs.
    r"|onebit reproduce\s*(#|$)|.*--cluster|.* pytest "  # These take minutes, and have tests of their own.
)
REWRITING = bool(os.environ.get("ONEBIT_REWRITE_OUTPUTS"))


def write(name, *lines):
    text = "".join(f"{line}\n" for line in lines).encode()
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)


def write_samples():
    """The files that the pages take a reader to have."""
    shutil.copytree(ROOT / "examples", "examples")
    write("posts.csv", "x,y_1,y_2", *(f"{n % 6},{n % 2},{int(n % 3 > 0)}" for n in range(60)))
    write("answers.csv", "prompt,small,large", *["translate this note,1,1", "prove this lemma,0,1"] * 20)
    clicks = (f"{n},2019-11-24 00:00:{n:02},{n % 3},1,{n % 2},0.33" for n in range(40))
    write("obd/bts/men/men.csv", ",timestamp,item_id,position,click,propensity_score", *clicks)
    messages = Path("examples/messages.csv").read_text("utf-8").splitlines()[1:]
    write("data/text/banking77_train.csv.gz", "text,label", *messages * 3)


def run_in_bash(script):
    strict = f"""set -eo pipefail
        curl() {{ command curl -sS -f "$@"; }}
        python() {{ command {shlex.quote(sys.executable)} "$@"; }}
    """
    environment = os.environ | {"no_proxy": "*"}
    done = subprocess.run(["bash", "-c", strict + script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stderr}"
    return done.stdout


def check(outputs, same_data):
    for example, printed in outputs:
        assert words(printed) == words(example.output), printed
        if same_data:
            assert figures(printed) == pytest.approx(figures(example.output), rel=0.2, abs=0.02), printed


@pytest.fixture
def follow(command, capsys, monkeypatch, request, tmp_path):
    """Does what a page says. Gives the names that its Python made, and a client of the service."""

    def run_command(line):
        arguments = shlex.split(line, comments=True)[1:]
        if arguments[0] == "reproduce" and "--out" in arguments:
            monkeypatch.setenv("ONEBIT_DATA", str(request.getfixturevalue("shared_data")))
            arguments.append("--quick")
        status, out, err = command(*arguments)
        assert status == 0, f"{line}\n{err}"
        return out

    def run_shell(code, variables):
        lines = [line for line in code.splitlines() if not NOT_RUN.match(line)]
        if all(line.startswith("onebit ") for line in lines):
            return "".join(map(run_command, lines))
        if not all(map(shutil.which, ["curl", "bash"])):
            pytest.skip("needs curl and bash")
        variables += [line for line in lines if re.fullmatch(r"[A-Z]+=\S+", line)]
        return run_in_bash("\n".join(variables + lines))

    def run(page):
        names, variables, outputs, client = {}, [], [], None
        if any(ADDRESS in example.code for example in examples(page)):
            client = stack.enter_context(serving(tmp_path))
        for example in examples(page):
            code = example.code.replace(ADDRESS, str(client.base_url)) if client else example.code
            if example.language == "python":
                exec(compile(code, page.name, "exec"), names)
                printed = capsys.readouterr().out
            else:
                printed = run_shell(code, variables)
            if example.output is not None:
                outputs.append((example, example.as_shown(printed)))
        if REWRITING:
            show_outputs(page, outputs)
        else:
            check(outputs, same_data=page != TUTORIAL)
        return names, client

    write_samples()
    if not REWRITING:  # The tutorial shows the figures of Banking77, but must run with no network.
        monkeypatch.setenv("ONEBIT_DATA", str(tmp_path / "data"))
    with ExitStack() as stack, patch.dict(registered()):  # A page may define a policy.
        yield run


@pytest.mark.parametrize("page", OTHERS, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_runs_and_prints_what_it_shows(page, follow):
    follow(page)


def test_the_tutorial_serves_a_router_that_beats_the_keyword_rule(follow):
    names, client = follow(TUTORIAL)
    assert names["lift"]["low"] > 0
    assert client.get("/v1/agents/router").json()["share"] == 0.9


def test_the_production_guide_goes_from_a_rule_to_a_policy_and_back_a_version(follow):
    status = follow(PRODUCTION)[1].get("/v1/agents/tickets").json()
    first, second, third = status["versions"]
    assert 0 < first["lift"]["low"] < 0.3 < first["lift"]["high"]
    assert (second["policy"][:3], third["restored_from"], status["feedback"]) == ("bpa", 1, 7002)


def test_the_http_examples_succeed_and_their_log_can_be_evaluated(follow):
    agents = follow(HTTP)[1].get("/v1/agents").json()["agents"]
    assert agents == ["ads", "copy", "desk", "models", "router", "shop", "topics", "trial"]
    assert onebit.evaluate("router.jsonl", "uniform").logged.value == 1

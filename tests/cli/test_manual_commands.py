"""The manual's command lines run as written, on small files of the names that they use."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from http_server import serving

import onebit

DOCS = Path(__file__).resolve().parents[2] / "docs"
COMMAND = re.compile(r"^(?:\$ )?onebit (.*)$", re.MULTILINE)
PAGES = [page for page in sorted(DOCS.glob("*.md")) if page.stem not in ("serving", "rule-to-policy")]
# Without a study's name it takes minutes, and a cluster needs a scheduler. Each has tests of its own.
TESTED_ELSEWHERE = re.compile(r"^reproduce\s*(#|$)|--cluster")
needs_curl = pytest.mark.skipif(not all(map(shutil.which, ["curl", "bash"])), reason="needs curl and bash")


def blocks(page):
    return "".join(re.findall(r"^```(?:sh|console)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))


def write(name, header, rows):
    text = "".join(f"{line}\n" for line in [*header, *rows])
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())


def write_samples():
    tickets = ["charged twice,billing", "app crashes,bugs"] * 20
    for name in "tickets.csv", "new_tickets.csv":
        write(name, ["text,team"], tickets)
    write("models.csv", ["model,accuracy,latency,cost"], ["large,0.92,1840,12.50", "small,0.81,95,0.40"])
    write("runs.csv", ["model,correct,latency"], [f"m{n % 2},{int(n % 3 > 0)},{n}" for n in range(40)])
    write("yeast.csv.gz", ["x,y_1,y_2"], [f"{n % 6},{n % 2},{int(n % 3 > 0)}" for n in range(60)])
    write("history.vw", [], [f"{n % 2 + 1}:{n % 2}:0.5 | word{n % 3}" for n in range(40)])
    clicks = [f"{n},2019-11-24 00:00:{n:02},{n % 3},1,{n % 2},0.33" for n in range(40)]
    write("obd/bts/men/men.csv", [",timestamp,item_id,position,click,propensity_score"], clicks)
    for log in "decisions.jsonl", "router.jsonl":
        agent = onebit.Recommender(["old", "new"], seed=0, log=log)
        for _ in range(20):
            agent.learn(decision := agent.choose({"text": "app crashes"}), decision.action == "new")
    agent.save("shop.onebit")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if COMMAND.search(blocks(page))], ids=lambda page: page.stem
)
def test_a_pages_commands_succeed(page, command, request, monkeypatch):
    write_samples()
    for line in COMMAND.findall(blocks(page)):
        if TESTED_ELSEWHERE.search(line):
            continue
        words = shlex.split(line.partition(" > ")[0], comments=True)
        if words[0] == "reproduce" and "--out" in words:
            monkeypatch.setenv("ONEBIT_DATA", str(request.getfixturevalue("shared_data")))
            words.append("--quick")
        status, _, err = command(*words)
        assert status == 0, f"onebit {line}\n{err}"


def run_against(client, script, folder):
    python = shlex.quote(sys.executable)
    strict = f"""set -eo pipefail
        curl() {{ command curl -sS -f "$@"; }}
        python() {{ command {python} "$@"; }}
        onebit() {{ python -m onebit "$@"; }}
    """
    script = strict + script.replace("http://127.0.0.1:8000", str(client.base_url))
    environment = os.environ | {"no_proxy": "*"}
    done = subprocess.run(["bash", "-c", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@needs_curl
def test_the_guide_goes_from_a_rule_to_a_policy_and_back_a_version(tmp_path):
    with serving(tmp_path) as client:
        run_against(client, blocks(DOCS / "rule-to-policy.md"), tmp_path)
        status = client.get("/v1/agents/tickets").json()
    first, second, third = status["versions"]
    assert 0 < first["lift"]["low"] < 0.3 < first["lift"]["high"]
    assert (second["policy"][:3], third["restored_from"], status["feedback"]) == ("bpa", 1, 7001)


@needs_curl
def test_the_serving_pages_requests_succeed_and_its_log_can_be_evaluated(tmp_path):
    text = (DOCS / "serving.md").read_text()
    script = "".join(each for each in re.findall(r"```sh\n(.*?)```", text, re.DOTALL) if "curl" in each)
    with serving(tmp_path) as client:
        run_against(client, script, tmp_path)
        assert client.get("/v1/agents").json()["agents"] == [
            "ads",
            "copy",
            "desk",
            "models",
            "router",
            "shop",
            "topics",
            "trial",
        ]
    assert onebit.evaluate(tmp_path / "router.jsonl", "uniform").logged.value == 1

import json

import pytest

import onebit
from onebit.simulation.arguments import Scenario


def printed(command, spec, *options):
    return json.loads(command("simulate", spec, "--policy", "ucb1", "--seeds", 1, "--json", *options).out)


def test_json_gives_what_the_library_gives(command):
    run = printed(command, "bernoulli:0.5,0.4", "--rounds", 1000)
    expected = onebit.simulate(onebit.envs.Bernoulli([0.5, 0.4]), "ucb1", rounds=1000)
    assert run.pop("results")[0]["regret"] == pytest.approx(expected.regret)
    assert run.pop("uniform") == pytest.approx({"regret": 50, "mean_reward": 0.45})
    assert run.pop("lai_robbins") == pytest.approx(4.966, abs=5e-4)
    assert run == {"rows": None, "features": 0, "actions": 2, "rounds": 1000, "seeds": 1}


@pytest.mark.parametrize(
    ("spec", "size"),
    [
        ("gaussian:-1,0,2,sigma=0.5", (3, 0, 10_000)),
        ("adversarial:rewards.csv", (2, 0, 3)),
        ("linear:features=3,arms=7,sigma=1", (7, 3, 10_000)),
        ("Logistic: arms=5, norm=2, link=sign", (5, 10, 10_000)),
    ],
)
def test_each_kind_has_a_spec(command, tmp_path, spec, size):
    (tmp_path / "rewards.csv").write_text("left,right\n1,0\n0,0.5\n1,0\n")
    run = printed(command, spec)
    assert (run["actions"], run["features"], run["rounds"]) == size


def test_the_default_policies_are_those_that_can_play():
    specs = ("bernoulli:1", "linear", "logistic", "logistic:arms=ball")
    defaults = [Scenario(spec).task().default_policies() for spec in specs]
    assert [policies[0] for policies in defaults] == ["auto", "auto", "auto", "ol2m"]


def test_a_file_wins_over_a_spec(command, pets):
    pets.rename(pets.with_name("linear"))
    assert "is not multilabel" in command("simulate", "linear", "--policy", "ucb1").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bernoulli", "as in bernoulli:0.5,0.4"),
        ("bernouli:0.5,0.4", "Did you mean 'bernoulli'?"),
        ("bernoulli:0.5,half", "not 'half'"),
        ("bernoulli:0.5,40", "must be a probability"),
        ("bernoulli:0.5 --label y", "no labels"),
        ("gaussian:1,0,sigam=1", "Did you mean 'sigma'?"),
        ("gaussian:1,0,sigma=1,sigma=2", "set twice"),
        ("linear:10", "name=value"),
        ("linear:arms=0", "or ball"),
        ("linear:arms=ball,sets=5", "takes no sets"),
        ("linear:features=100000,sets=100000", "at most 100,000,000"),
        ("logistic:link=cauchy", "logit or probit or sign"),
        ("adversarial:absent.csv", "absent.csv"),
        ("adversarial:pets.csv", "'kind' must hold a number"),
        ("adversarial:pets.csv --report pets.csv", "overwrite the data"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2(command, pets, arguments, message):
    status, out, err = command("simulate", *arguments.split())
    assert (status, out, err.count("Error:")) == (2, "", 1)
    assert message in err

import json
import math

import pytest

from onebit.cli.output import json_safe
from onebit.engine import registry


def test_the_list_names_every_policy_and_parameter(command):
    status, out, _ = command("policies")
    assert status == 0
    assert max(map(len, out.splitlines())) <= 80
    for policy, entry in zip(registry.catalogue(), out.split("\n\n"), strict=False):
        assert entry.startswith(f"{policy.name} ({policy.job}")
        assert ("full-label baseline)" in entry) == policy.full_label
        assert all(f"{name}=" in entry for name in policy.parameters())
    assert out.count("\n\n") == len(registry.catalogue())


def test_the_defaults_in_json_make_the_default_policy(command):
    records = json.loads(command("policies", "--json").out, parse_constant=pytest.fail)
    for policy, record in zip(registry.catalogue(), records, strict=True):
        assert (record["name"], record["job"]) == (policy.name, policy.job)
        assert policy(**{name: each["default"] for name, each in record["parameters"].items()}) == policy()


def test_an_infinite_default_is_given_as_a_spec_spells_it():
    assert [json_safe(value) for value in (math.inf, 0.5, None)] == ["inf", 0.5, None]

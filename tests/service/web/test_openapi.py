"""Schemathesis against the service's own description. ONEBIT_FUZZ_EXAMPLES makes the run longer."""

import os

import pytest
import schemathesis
from http_server import AGENTS
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from onebit.service.web.docs import describe

pytestmark = pytest.mark.xdist_group("http")

EXAMPLES = int(os.environ.get("ONEBIT_FUZZ_EXAMPLES", "8"))
OPERATIONS = [
    each["operationId"] for path in describe(secured=False)["paths"].values() for each in path.values()
]
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def schema(client):
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    schema.validate()
    return schema


@pytest.mark.parametrize("handler", OPERATIONS)
def test_replies_conform_and_none_is_a_server_error(client, schema, handler):
    operation = schema.find_operation_by_id(handler)
    cases = operation.as_strategy()
    if operation.body:
        cases |= operation.as_strategy(generation_mode=GenerationMode.NEGATIVE)

    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases, st.sampled_from(list(AGENTS)))
    def check(case, name):
        if handler == "create_agent":
            if isinstance(case.body, dict) and (like := _like(case.body.get("kind"))):
                case.body.setdefault("policy", like["policy"])  # The default would take long to compile.
        elif case.path_parameters and handler not in ("upload_model", "delete_agent"):
            case.path_parameters["name"] = name
        case.call_and_validate(base_url=str(client.base_url), checks=CHECKS, timeout=120)

    check()


def _like(kind):
    return next((each for each in AGENTS.values() if each["kind"] == kind), None)

from policies.conftest import any_policy, spec, trained  # noqa: F401

"""From a spec such as "bpa:epsilon=0.1,C=0.01" to a policy."""

from importlib import import_module

from onebit.engine.policy import REGISTERED, Policy
from onebit.errors import InputError, quote, suggest
from onebit.text import with_article


class UnknownPolicy(InputError):
    """A spec names no policy that has been imported for its job."""


def registered() -> dict[tuple[str, str], type[Policy]]:
    """Every policy by job and name. Each enters itself when its file is imported."""
    import_module("onebit.policies")
    return REGISTERED


def catalogue() -> list[type[Policy]]:
    """Every policy: by job, `auto` first and the baselines last."""
    return sorted(
        registered().values(), key=lambda each: (each.job, each.full_label, each.name != "auto", each.name)
    )


def resolve(policy: object, job: str) -> Policy:
    if isinstance(policy, str):
        return _parse(policy, job)
    if not isinstance(policy, Policy):
        raise InputError(
            f"policy must be a spec such as 'bpa:epsilon=0.1' or an object such as onebit.policies.BPA(), "
            f"not {quote(policy)}."
        )
    if policy.job != job:
        raise InputError(
            f"{policy.name} is a policy for {with_article(policy.job)}, not for {with_article(job)}."
        )
    return policy


def _parse(spec: str, job: str) -> Policy:
    name, _, settings = (part.strip() for part in spec.partition(":"))
    if (job, name) not in registered():
        known = [each.name for each in catalogue() if each.job == job]
        owners = [with_article(other) for other, each in REGISTERED if each == name]
        whose = f": it is for {' or '.join(owners)}" if owners else ""
        raise UnknownPolicy(f"There is no {job} policy {quote(name)}{whose}. {suggest(name, known)}")
    given: dict[str, str] = {}
    for setting in settings.split(",") if settings else ():
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(f"In the policy {quote(spec)}, {quote(setting)} should read name=value.")
        if key in given:
            raise InputError(f"The policy {quote(spec)} sets {key} twice.")
        given[key] = value
    return REGISTERED[job, name](**given)

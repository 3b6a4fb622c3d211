import pytest
from cli.conftest import command, pets  # noqa: F401

from onebit.simulation.sweeping import runs


@pytest.fixture
def played(monkeypatch):
    """The spec and seed of every run that this process plays."""
    seen, play = [], runs.play

    def watched(task, policy, seed, *rest):
        seen.append((str(policy), seed))
        return play(task, policy, seed, *rest)

    monkeypatch.setattr(runs, "play", watched)
    return seen

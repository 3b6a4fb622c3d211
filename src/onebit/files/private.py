"""Models, logs and stores hold what users sent, so a new one is for its owner alone."""

from pathlib import Path

OWNER_ONLY = 0o600


def create_private(path: Path) -> None:
    """An empty file. Raises FileExistsError rather than touch one that is there."""
    path.touch(OWNER_ONLY, exist_ok=False)

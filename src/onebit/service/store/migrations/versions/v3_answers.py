"""Events may hold answers and embeddings, and may settle a ranking.

The tables stay as they are. The new number keeps out versions that would misread those events.
"""

revision = "3"
down_revision = "2"


def upgrade() -> None:
    pass

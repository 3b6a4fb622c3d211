"""Events may confirm that a decision was played, and may hold feedback that came before its decision.

The tables stay as they are. The new number keeps out versions that would misread those events.
"""

revision = "5"
down_revision = "4"


def upgrade() -> None:
    pass

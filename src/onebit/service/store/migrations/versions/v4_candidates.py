"""Events may hold candidates and costs, and may update an action's features, which get an index."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    only = sa.text("kind = 'update'")
    op.create_index(
        "onebit_updates", "onebit_events", ["agent", "key", "seq"], sqlite_where=only, postgresql_where=only
    )

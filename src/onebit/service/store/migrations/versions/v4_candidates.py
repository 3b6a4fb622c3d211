"""Events may hold candidates and costs, and may update an action's features, which get an index.

An agent keeps its earlier models, and says whether it has decisions to time out.
"""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    only = sa.text("kind = 'update'")
    op.create_index(
        "onebit_updates", "onebit_events", ["agent", "key", "seq"], sqlite_where=only, postgresql_where=only
    )
    op.add_column(
        "onebit_catalogue", sa.Column("timed", sa.Boolean, nullable=False, server_default=sa.true())
    )
    op.create_table(
        "onebit_models",
        sa.Column("agent", sa.Integer, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("model", sa.LargeBinary, nullable=False),
    )

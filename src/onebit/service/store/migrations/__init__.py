"""The store's Alembic migrations. One that is released is never edited."""

"""Run by Alembic, on the connection that `Database` gives it."""

from alembic import context

if __name__ != "onebit.service.store.migrations.env":
    attributes = context.config.attributes
    context.configure(connection=attributes["connection"], version_table=attributes["version_table"])
    context.run_migrations()

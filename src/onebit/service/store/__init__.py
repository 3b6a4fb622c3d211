"""The database: connections to SQLite and PostgreSQL, the tables, their migrations and every query."""

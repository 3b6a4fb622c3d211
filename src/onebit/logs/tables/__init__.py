"""Logs that are tables, with a row a decision."""

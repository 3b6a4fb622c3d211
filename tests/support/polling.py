"""Waiting for what a service does in the background."""

import time

from sqlalchemy import select


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def scalar(server, column):
    with server.database.transaction(write=False) as connection:
        return connection.scalar(select(column))

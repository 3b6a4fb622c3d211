"""The service's errors, one for each HTTP status. Bad values raise the library's own InputError."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from onebit.errors import Error, InputError, quote


@contextmanager
def field(name: str) -> Iterator[None]:
    """Have the library's errors name the field of the request that they concern."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


class NotFound(Error):
    @classmethod
    def agent(cls, name: str) -> Self:
        return cls(f"name: there is no agent {quote(name)}.")


class Conflict(Error):
    pass


class TooLarge(Error):
    pass


class Unavailable(Error):
    """The store cannot be used just now."""

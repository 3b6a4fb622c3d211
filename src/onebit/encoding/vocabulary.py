"""Column numbers for names, in bounded memory."""

import zlib
from collections.abc import Iterable

from onebit.encoding.fields import Fields

MAX_NAMES = 2**18
_LONGEST_NAME = 200


class Vocabulary:
    """Names get their own columns in order of appearance. Past `limit`, new ones share by hash.

    They share only the later half of the columns, which spares the names that came first, and so are
    likely the common ones.
    """

    def __init__(self, names: Iterable[str] = (), limit: int = MAX_NAMES) -> None:
        self.columns = {name: column for column, name in enumerate(names)}
        self.limit = limit

    def __len__(self) -> int:
        return len(self.columns)

    def look_up(self, fields: Fields, *, grow: bool) -> tuple[list[int], list[float]]:
        """The columns, each once, and their values. Without `grow`, names that have none are left out."""
        columns = self.columns
        try:
            return [columns[name] for name in fields], list(fields.values())
        except KeyError:
            found = {self._column(name, grow): value for name, value in fields.items()}
            found.pop(-1, None)
            return list(found), list(found.values())

    def _column(self, name: str, grow: bool) -> int:
        if len(name) > _LONGEST_NAME:
            name = f"{name[: _LONGEST_NAME - 8]}{_hash(name):08x}"
        if name in self.columns:
            return self.columns[name]
        if len(self.columns) >= self.limit:
            return self.limit - 1 - _hash(name) % ((self.limit + 1) // 2)
        return self.columns.setdefault(name, len(self.columns)) if grow else -1


def _hash(name: str) -> int:
    return zlib.crc32(name.encode(errors="surrogatepass"))

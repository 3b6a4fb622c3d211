from reading import notes, write

__all__ = ["notes", "write"]

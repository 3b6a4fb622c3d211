"""What builds on the internals of Numba, which is why only one minor version of it is allowed."""

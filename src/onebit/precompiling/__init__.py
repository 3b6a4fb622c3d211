"""Compiles the default policies ahead of their first use, for a wheel, a clone or a container image."""

"""Compiler settings, random numbers, row operations and the round loops."""

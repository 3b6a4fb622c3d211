"""Vowpal Wabbit's logs: its text format, its JSON and DSJSON."""

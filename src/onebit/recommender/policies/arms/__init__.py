"""Policies that keep a record for each action, and use no features."""

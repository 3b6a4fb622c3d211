"""Decisions that wait for feedback, and what it means when none comes."""

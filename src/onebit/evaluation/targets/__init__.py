"""The policies that can be evaluated, and what each would have played along a log."""

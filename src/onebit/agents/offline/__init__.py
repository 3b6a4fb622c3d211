"""Many rows through an agent at once: warm starts, training, and evaluation on a log."""

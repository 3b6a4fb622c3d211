"""Models from files, and predictions for files."""

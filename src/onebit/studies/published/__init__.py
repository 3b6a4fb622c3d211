"""The papers' experiments, a file a chapter."""

"""The published algorithms for a Recommender."""

"""The Recommender: each action has its own chance of a yes."""

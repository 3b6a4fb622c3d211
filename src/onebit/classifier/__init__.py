"""The Classifier: exactly one action is right."""

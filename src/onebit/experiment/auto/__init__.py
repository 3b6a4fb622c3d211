"""The default policy of an Experiment."""

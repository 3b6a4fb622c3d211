"""The published algorithms for an Experiment, a file each."""

"""The published algorithms for a Classifier, a file each."""

"""The published algorithms for a Tagger, a file each."""

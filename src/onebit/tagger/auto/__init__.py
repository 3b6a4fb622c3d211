"""The default for a Tagger."""

"""Model files, of this format and of older ones."""

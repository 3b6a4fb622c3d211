"""What reports share: their templates, and where they are written."""

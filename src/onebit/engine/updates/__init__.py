"""Parts of update and exploration rules that several jobs share."""

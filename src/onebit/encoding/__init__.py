"""From contexts to numeric rows: one encoder for files, frames, dicts, JSON and logs."""

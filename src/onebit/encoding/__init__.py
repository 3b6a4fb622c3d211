"""From contexts to numeric rows."""

"""The sizes past which onebit refuses at once, rather than run out of memory later."""

MAX_ACTIONS = 100_000
MAX_FEATURES = 2**24
MAX_ITEM_NAMES = 256
MAX_ITEM_VALUES = 2**26
MAX_NESTING = 32
MAX_MODEL_BYTES = 4 * 2**30
MAX_SERVED_MODEL_BYTES = 640 * 2**20
"""With its waiting decisions, a snapshot must fit in the 1 GB of a database's row."""
MAX_PENDING_BYTES = 2**30
MAX_VARIANTS = 10_000
MAX_SWEEP_RUNS = 100_000

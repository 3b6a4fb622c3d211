"""The sizes past which onebit refuses at once, rather than run out of memory later."""

MAX_ACTIONS = 100_000
MAX_FEATURES = 2**24
MAX_NESTING = 32
MAX_MODEL_BYTES = 4 * 2**30

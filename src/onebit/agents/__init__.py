"""What the four agents share: the interface, actions, pending decisions, timeouts and model files."""

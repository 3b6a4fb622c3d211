"""The Experiment: the best trade-offs among noisy options."""

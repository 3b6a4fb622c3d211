"""Policies whose score for an action is a weighted sum of kernels at stored rows."""

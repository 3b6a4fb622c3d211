"""Policies that play the best action for the most hopeful weights in a confidence ellipsoid."""

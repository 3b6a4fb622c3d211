"""Policies that play the best action for the most optimistic weights in a confidence ellipsoid."""

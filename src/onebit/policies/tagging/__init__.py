"""Policies for when several tags are right."""

"""Draws the findings."""

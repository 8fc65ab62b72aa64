"""Steer populations in a world that changes."""

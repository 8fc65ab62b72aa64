"""Fleets of real devices."""

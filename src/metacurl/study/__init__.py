"""Regret studies."""

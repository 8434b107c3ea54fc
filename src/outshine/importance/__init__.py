"""Importance sources: each draws rounds of real and shadow importances."""

"""Whole jobs in one call, and the results that they return."""

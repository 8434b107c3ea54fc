"""Whole jobs: check, select, validate and compare."""

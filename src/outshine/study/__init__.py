"""Whole jobs: select and compare."""

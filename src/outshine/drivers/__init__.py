"""Finds the few columns that tell what no others do."""

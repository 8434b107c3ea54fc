"""What can be wrong with a table, and how to notice it."""

"""The table, the kinds of target, the problem, and how rows depend on each other."""

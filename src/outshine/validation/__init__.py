"""Folds, the honest score and its baselines."""

"""Fitting and scoring any model."""

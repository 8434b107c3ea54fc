"""The scikit-learn selectors, one file per method."""

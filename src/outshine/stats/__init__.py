"""Decision rules and resampling, as pure functions."""

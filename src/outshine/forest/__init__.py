"""The built-in forest: arrays in, arrays out."""

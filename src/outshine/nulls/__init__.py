"""How shadows are drawn: what a column would look like if it did not matter."""

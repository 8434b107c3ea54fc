"""Table files and stored results."""

"""What every layer shares: the validated table, the records, seeds and progress."""

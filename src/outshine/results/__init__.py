"""What methods and jobs found, as plain immutable records."""

"""What every layer shares: errors, findings, seeds, progress and parallel work."""

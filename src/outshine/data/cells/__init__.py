"""Text cells as numbers, dates and categories. Files and data frames are read by the same rules."""

"""From a file or a frame to a Problem, with the checks."""

"""Spectra: recognising them, preprocessing them, and naming their bands."""

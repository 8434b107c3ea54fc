"""Descriptors and scaffolds from SMILES."""

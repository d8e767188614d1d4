"""Readers of environments, model files and vocabularies."""

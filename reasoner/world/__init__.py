"""Finite worlds, their events, and the words for them."""

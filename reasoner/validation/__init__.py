"""Proving, refuting, repairing and discovering rules."""

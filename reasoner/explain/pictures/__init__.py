"""Answers as pages, drawings and graphs."""

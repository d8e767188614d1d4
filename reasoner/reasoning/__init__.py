"""REASON_TO and its three parts; the proof and its checker."""

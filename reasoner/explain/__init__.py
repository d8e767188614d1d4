"""Checked proofs, put into English."""

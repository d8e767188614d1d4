"""The rule language: text to rules, diagnostics, and evaluation."""

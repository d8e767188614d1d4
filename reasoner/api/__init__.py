"""What users call from Python. Each job has a module, so that it loads only what it needs."""

"""Does reasoning pay? Each experiment is a module with a `run(seeds)` that yields rows."""

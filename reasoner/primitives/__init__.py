"""General value functions: estimates of them, and their exact solver."""

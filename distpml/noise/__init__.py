"""What the given labels say about the true ones."""

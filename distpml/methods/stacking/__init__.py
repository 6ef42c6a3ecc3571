"""Stacking: a ridge regression reads the wide views, and a second model learns from its held-out scores."""

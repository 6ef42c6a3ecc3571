"""Splits, fitting and scoring on them, choosing among trials, and intervals."""

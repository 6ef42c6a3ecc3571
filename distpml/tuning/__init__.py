"""Spaces, the study, the sampler, allocation and pruning. The only package that imports Optuna."""

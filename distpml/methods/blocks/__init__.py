"""A model that learns from more rows than fit in memory: a linear model, and boosted trees on top of it.

The code here works on one block of rows at a time, and leaves it to the caller where the blocks lie.
"""

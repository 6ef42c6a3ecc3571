"""Kinds of column, and how a table's columns become a matrix."""

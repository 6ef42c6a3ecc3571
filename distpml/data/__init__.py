"""Roles, joins and the Dataset: from tables to what a search learns from."""

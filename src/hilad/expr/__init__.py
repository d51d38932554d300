"""Conditions on the rows of a table."""

"""Grow trees, route rows to leaves, and turn leaves into the votes that learners weigh."""

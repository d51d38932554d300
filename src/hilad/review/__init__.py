"""A review as its faces share it: opening one, a desk with its cards, and how far it has come."""

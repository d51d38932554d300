"""Learners rank rows and learn from verdicts. Arrays in, arrays out."""

"""The default learner: a Gaussian process whose prior is an unsupervised score."""

from hilad.learners.bayes.learner import Bayes

__all__ = ["Bayes"]

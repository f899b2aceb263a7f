"""The estimators: scikit-learn's conventions, around the same training and the same `Model`."""

from linmc._sklearn.certified import CertifiedClassifier
from linmc._sklearn.flat import MinNormClassifier, PerceptronClassifier
from linmc._sklearn.logistic import LogisticClassifier
from linmc._sklearn.sequence import SequenceClassifier

__all__ = [
    "CertifiedClassifier",
    "LogisticClassifier",
    "MinNormClassifier",
    "PerceptronClassifier",
    "SequenceClassifier",
]

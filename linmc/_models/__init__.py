"""Trained models: the estimators, their bounds, their files and their audit.

The estimators and the commands both call `training.train`, and both hold a `Model`. Only the
estimators import scikit-learn, and a flat `Model` predicts without JAX.
"""

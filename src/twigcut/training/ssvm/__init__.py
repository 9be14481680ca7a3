"""Fit a linear head with the structured SVM."""

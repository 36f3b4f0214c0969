"""Fits the models of advice. It is no part of the product."""

"""Builds the training data of the bundled chat model."""

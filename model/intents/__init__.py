"""Builds the bundled intent detector."""

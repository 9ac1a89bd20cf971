"""Timings, which stay out of the tests."""

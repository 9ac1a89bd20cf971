"""Measure a model against labels, and labels against each other."""

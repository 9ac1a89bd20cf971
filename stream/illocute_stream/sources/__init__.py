"""Readers that turn files into messages."""

"""Fitted things: their predictions, their statistics and their file."""

"""Letting a model play: batches of runs, and sweeps over parameter values."""

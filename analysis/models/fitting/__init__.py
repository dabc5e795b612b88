"""Likelihoods, estimation, held-out prediction and parameter recovery. Results are arrays, not text."""

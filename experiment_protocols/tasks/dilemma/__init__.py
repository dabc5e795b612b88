"""Repeated 2 x 2 games, of which the iterated Prisoner's Dilemma is the first."""

"""The iterated Prisoner's Dilemma."""

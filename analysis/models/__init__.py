"""Cognitive models of the dilemma: SARL, the 2005 model before it, and simpler rivals."""

"""SARL and the 2005 model: parameters, equations and the rules of one run, plain and under numba."""

"""Models of play in the dilemma: SARL, the 2005 model before it, and simpler alternatives.

Each folder imports only those before it: `sarl`, `data`, `simulation`, `fitting`, `report`, `store`.
`warm_up` compiles their kernels in advance.
"""

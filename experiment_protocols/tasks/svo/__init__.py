"""The slider measure of social value orientation (Murphy, Ackermann & Handgraaf, 2011)."""

"""Several stations under one host: the link between them, the host's work and a station's.

A station records to its own store, and the host keeps a copy. Every message states how things stand rather
than what changed, and is sent again after a break, so either side may be killed at any moment.
"""

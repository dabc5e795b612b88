"""Tobii Pro trackers, through the maker's SDK in a Python 3.10 process."""

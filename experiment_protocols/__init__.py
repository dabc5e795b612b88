"""The rules of both studies: no clock, window or database."""

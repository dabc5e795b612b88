"""Gathering several stores into one."""

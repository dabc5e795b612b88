"""Puts a tracker's samples on the session's clock, counts the dropped ones, and repairs a faulty clock."""

"""A running session, and all that tasks share: pages, pauses, timed responses, the tracker and the status."""

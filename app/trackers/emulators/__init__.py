"""Stand-ins for trackers, for rehearsals and tests: an eye, a unit that reports it, and a cable."""

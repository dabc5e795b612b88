"""The store: every raw event of every session, and the lab's own records. All SQL is in this package."""

OTHER_KINDS = ("pilot", "simulated", "model")  # of session, beside "participant"

"""The experimenter's page in the browser."""

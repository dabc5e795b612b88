"""From the store to tables, reports and models."""

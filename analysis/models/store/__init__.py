"""The only code here that reads or writes a store: studies in, and model runs out."""

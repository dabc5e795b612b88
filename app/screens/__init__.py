"""The windows that participants see."""

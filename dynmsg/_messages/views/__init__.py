"""Views: the natural values of messages, and messages as plain Python values."""

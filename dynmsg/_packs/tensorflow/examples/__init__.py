"""`Example` records as dicts and tables, and the view of their features."""

"""One sub-folder for each pack. `_documents/pack.py` finds them, and says what a pack must have."""

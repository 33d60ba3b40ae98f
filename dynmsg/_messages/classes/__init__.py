"""The classes that users see, and how those of each type are made."""

"""Paths and statements, from their text to a changed message.

A path is parsed (`syntax.py`), bound to a type (`query/`) and run over a message (`walking/`). That gives *places*
(`places.py`), each of which has a *slot* (`slots.py`) for what it can hold. `statements/` reads a statement, `edit/`
writes its value into the places of its path, and `diff/` makes statements of the differences between two messages.
`unknown/` has what all of them need for fields that no schema describes.
"""

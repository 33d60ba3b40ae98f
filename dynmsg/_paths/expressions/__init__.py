"""Computing a value: for `|=`, for either side of a test, and for a column.

- `kinds.py` has the values that are computed with, and takes them out of a slot and into one.
- `operations.py` has arithmetic, comparing and the functions, on such values.
- `surroundings.py` finds what `^`, `@key` and `@index` stand for, and `references.py` binds the paths that start there.
- `checking.py` holds an expression against a type, and makes it the *terms* of `terms.py`, which run.
"""

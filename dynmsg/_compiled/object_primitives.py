"""Operations on objects that compiled code does through Python's C interface.

Like every module in this folder, it is never compiled itself. Compiled modules inline the bodies in its `.pxd` file,
provided that they call the functions through the module's name.
"""

from __future__ import annotations

from collections.abc import Callable

# Makes a blank instance of a class, without the `__new__` that the class gives to its users.
allocate = object.__new__

is_ascii: Callable[[str], bool] = str.isascii

# The last two do nothing in plain Python, so each is the cheapest built-in that takes its arguments.

# Lets Ctrl-C end a long loop. The interpreter does so by itself, but compiled code has to ask.
check_interrupt: Callable[[], object] = tuple

# Spares the garbage collector an object that cannot be in a cycle. Edits and parsers make such objects by the million,
# and visiting them again and again would take most of the time.
untrack: Callable[[object], object] = id

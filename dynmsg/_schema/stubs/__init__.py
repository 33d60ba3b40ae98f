"""`.pyi` files for type checkers and editors."""

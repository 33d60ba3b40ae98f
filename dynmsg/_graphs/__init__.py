"""What the packs' models have in common: nodes, the values between them, and the algorithms on those.

A framework describes its graphs as scopes (`scopes.py`). An algorithm that changes a graph returns `Rewiring`s, which
the framework turns into edits of its own messages.
"""

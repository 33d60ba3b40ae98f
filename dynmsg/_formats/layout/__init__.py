"""Carrying an edit into a text, so that its comments and layout stay.

The edit itself is made on the message. This folder then gets the old text, the old and the new message, and if
possible a *trail* of what the edit did. Read it in this order:

- `rewriting.py` runs the whole job, for any syntax.
- `trails.py` has the trail, and `guide.py` a walk's place on it.
- `comparing.py` finds the fields that differ. `matching.py` says which of their values stay, change, come and go,
  and asks `guessing.py` where the trail is silent.
- `text_layout.py` turns that into changes to the text format, and `trees/` into changes to JSON and YAML.
- `spots.py` finds a value that has moved in a text, so that its own text can go with it.
- `splicer.py` makes the changes to the characters.

`merged_text.py` builds the text of a three-way merge on this, with `merged_lines.py`.
"""

"""The public face of files: `Document`, `open`, `read`, `write` and their kin."""

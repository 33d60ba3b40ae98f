"""Telling whether a graph takes another batch size, with a rule for each op that is known to."""

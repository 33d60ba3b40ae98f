"""Paths, conditions and statements that run straight on the bytes of records, many times quicker than on messages.

They take what is made of fields, keys, indexes and simple tests. All else is `Irregular`, and left to the ordinary way,
against which tests hold this one. So nothing here words an error.
"""

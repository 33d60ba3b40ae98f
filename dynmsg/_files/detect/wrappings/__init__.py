"""Recognising what lies around a message: an encoding, a header or an envelope."""

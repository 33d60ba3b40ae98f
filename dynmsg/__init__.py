"""Read, edit and write any protobuf message from its descriptors alone."""

__version__ = "0.1.0"

"""Messages and builders: storage, the reflective API and the synthesis of classes."""

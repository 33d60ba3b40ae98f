"""What a schema says about types and fields, worked out once for all the layers above."""

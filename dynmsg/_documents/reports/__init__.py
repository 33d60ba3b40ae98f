"""What a document says about its content: outlines, exact values, sizes and differences."""

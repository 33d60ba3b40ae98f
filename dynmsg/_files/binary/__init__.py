"""What reading does only for binary messages: leaving values in the file, bulk records, and altered values."""

"""The command line: tokens, output, help and completion."""

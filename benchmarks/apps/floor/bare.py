def main():
    """Leave at once: what remains is the interpreter's own start."""

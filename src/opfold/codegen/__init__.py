"""Model in, Python source and tables out. Nothing here reads an annotation."""

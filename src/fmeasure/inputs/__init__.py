"""Arrays, tables and files, checked and turned into columns."""

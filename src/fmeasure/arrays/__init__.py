"""Users' containers, checked and turned into NumPy arrays and codes."""

collect_ignore = [
    "guides",  # They mix commands with Python and write files, so tests/test_docs.py runs them.
    "docstring_examples.py",  # It needs the libraries that build the site.
]

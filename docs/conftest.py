# The guides mix commands with Python and write files, so tests/test_docs.py runs them in a folder of their own.
collect_ignore = ["guides"]

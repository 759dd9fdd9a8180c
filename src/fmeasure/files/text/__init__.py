"""Text with fields between white space, as in CoNLL and TREC files, read without an object for each line."""

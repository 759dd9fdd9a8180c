"""The fmeasure command: a file per subcommand."""

"""`python -m fmeasure`."""

from fmeasure.cli.main import main

if __name__ == "__main__":
    main()

"""The version, which signatures and the package metadata both read."""

__version__ = "0.2.0"

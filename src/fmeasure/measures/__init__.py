"""Formulas, and the spelling that names them."""

"""Results as HTML: a fragment for notebooks, and a whole page."""

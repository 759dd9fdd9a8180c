"""Results as text, Markdown, plots and a page."""

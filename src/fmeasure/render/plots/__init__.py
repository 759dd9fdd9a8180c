"""Plots of results. Each draws on Matplotlib axes, and returns them."""

"""Plots and the HTML page. They draw a result and never fit."""

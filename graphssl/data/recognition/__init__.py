"""Recognising the nodes, links and graphs of one data set in another, for the leak guard."""

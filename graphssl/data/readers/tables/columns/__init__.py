"""Parsing cells into numbers, dates, categories, features and labels."""

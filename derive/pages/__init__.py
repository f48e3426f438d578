"""Theorems and forms as Markdown, with mathematics between dollar signs.

Each page is written for the folder `theorems/` or `forms/` of a site, and links to the other as a sibling.
"""

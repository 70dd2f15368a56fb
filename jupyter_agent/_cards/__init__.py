"""The cards.

Python draws a run as a tree of HTML nodes. The widget mirrors that tree in the browser, and the
saved output is the same tree written out, so the two cannot drift apart. Only `registry` is
light enough to load with the package.
"""

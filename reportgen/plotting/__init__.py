"""The charts, drawn by matplotlib. Each is one function of an axes and of what `wording` says it shows.

`page` has them as a report's page takes them, and `whole` as figures that stand alone.
"""

"""What a report says, worked out from the record alone.

`results`, `overlap` and `findings` decide once what is to be said of each claim, each set of inputs and each
problem. The modules for the pages read those, and `document` gathers them for the templates. Sentences come
from `catalogue`, but for those of claims, whose grammar is in `statements`.
"""

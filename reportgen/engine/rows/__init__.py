"""The audited rows: which they are, their order and hash, and the passes over them."""

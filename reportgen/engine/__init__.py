"""The only code that touches rows. It does so in passes over chunks, whose results merge."""

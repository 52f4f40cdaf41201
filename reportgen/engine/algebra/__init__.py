"""Linear algebra and distributions on small matrices. Nothing here sees a row."""

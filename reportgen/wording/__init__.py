"""From the record to sentences and figures as text, for the charts and for every format."""

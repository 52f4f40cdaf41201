"""From the record and the templates to PDF, HTML, Word, Excel, Markdown, email and the terminal."""

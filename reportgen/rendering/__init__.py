"""From the record, its charts and the templates to HTML, PDF, Markdown and email."""

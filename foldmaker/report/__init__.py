"""A report's contents, and its forms: text, page, figure and JSON."""

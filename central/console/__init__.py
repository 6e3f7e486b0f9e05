"""The operator's console: one set of queries and actions behind the pages, the JSON API and the commands."""

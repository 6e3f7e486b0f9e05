"""The one reader of users' tables: delimited text, workbooks and JSON Lines, with their headers, IDs and times."""

"""The files that users give and get: tables, TOML, CSV and atomic writes. Boxes and central both use them."""

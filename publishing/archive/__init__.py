"""Everything but secrets, as one file. docs/archive.md describes its format."""

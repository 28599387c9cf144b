"""The composer: one page from a URL to a submitted sequence."""

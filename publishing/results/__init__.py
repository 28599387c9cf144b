"""What became of published posts. Nothing here writes a placement."""

from publishing.results.collecting import counts_begin

__all__ = ["counts_begin"]

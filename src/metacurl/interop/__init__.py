"""Models from other libraries."""

from metacurl.interop.gymnasium import from_gymnasium

__all__ = ["from_gymnasium"]

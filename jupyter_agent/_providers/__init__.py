"""Models behind the core's port: four wire protocols, a table of presets and a local server."""

from .resolve import resolve_model

__all__ = ["resolve_model"]

"""What the extension's status item and sidebar know of this kernel, and may ask of it."""

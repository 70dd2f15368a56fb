"""Tests in real JupyterLab. Being a package lets them share one server, and then end it."""

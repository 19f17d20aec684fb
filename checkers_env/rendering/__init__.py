"""Boards as text, SVG and RGB frames."""

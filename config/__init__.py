"""Configuration presets that ship with the package."""

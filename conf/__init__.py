"""The root config and the presets, packaged so that they are found from any folder."""

"""One YAML file a study, packaged so that they are found from any folder."""

"""From a Hydra command line to plain descriptions of runs. No OmegaConf object leaves here."""

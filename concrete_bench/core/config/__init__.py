"""Turn a Hydra command line into plain descriptions of runs. No OmegaConf object leaves here."""

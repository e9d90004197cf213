"""What authors write: project, case, oracle, sample and agent, and TOML in and out."""

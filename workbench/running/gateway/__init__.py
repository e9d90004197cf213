"""The recording gateway: a loopback endpoint between an agent and its model."""

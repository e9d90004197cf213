"""A case and an agent in, evidence out: workspaces, tools, agents, the gateway, stepping and executors."""

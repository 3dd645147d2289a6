"""OSWorld's interfaces on top of the client: its actions, its step, its controller and DesktopEnv."""

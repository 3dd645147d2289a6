"""Working in the desktop for steps and getters: commands, waits and the browser."""

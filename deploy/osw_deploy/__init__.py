"""The one definition of the desktop, its installer and its systemd units."""

"""The editor: its sessions, its project's files, its routes and its page."""

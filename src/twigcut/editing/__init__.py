"""What the editor does, apart from its page and its server."""

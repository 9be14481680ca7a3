"""Train the bundled model `lines`. See docs/lines.md."""

"""The plain data that the layers hand each other: hints and examples."""

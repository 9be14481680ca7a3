"""Recover flat paints from what brushes and compression leave. Only this needs SciPy."""

"""Energies, and the solvers that minimise them. Nothing here knows an image."""

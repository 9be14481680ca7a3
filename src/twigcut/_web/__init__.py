"""The guarded server and the parts of a page that the editor and the study share."""

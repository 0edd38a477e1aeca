"""Reads result folders, for `report` and `compare`."""

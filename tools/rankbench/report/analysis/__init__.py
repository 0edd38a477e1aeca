"""Turns cases into rankings, ratios, curves and names of slow ranks. It writes nothing."""

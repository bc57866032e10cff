"""Searches that climb a score: over orders, over classes, exactly, and over MAGs."""

"""Graphs with endpoint marks: reachability, orientation rules and conversions."""

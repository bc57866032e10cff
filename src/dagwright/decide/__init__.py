"""What follows from a graph: effects, blankets, root causes and the next experiment."""

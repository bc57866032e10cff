"""What a method returns: a graph, its evidence, and their saved form."""

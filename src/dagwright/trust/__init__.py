"""How far to trust a graph. Everything here works on any method's result."""

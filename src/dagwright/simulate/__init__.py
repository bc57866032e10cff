"""Random graphs, and data with a known cause."""

from dagwright.simulate.additive import additive
from dagwright.simulate.graphs import hub_dag, random_dag
from dagwright.simulate.linear import Simulation, domains, linear

__all__ = ["Simulation", "additive", "domains", "hub_dag", "linear", "random_dag"]

"""Searches that ask independence tests: PC, FCI and their forms for domains."""

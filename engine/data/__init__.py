"""Data sets, the roles of their columns, and the preprocessing that leads to a fit."""

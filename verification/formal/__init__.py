"""Proofs by induction, with SymbiYosys and Z3, about the blocks as they are built."""

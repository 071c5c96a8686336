"""What a hardware team asks for beyond the tests: proofs, a soak, coverage, the netlist, seeded faults."""

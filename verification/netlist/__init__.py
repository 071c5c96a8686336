"""The synthesised netlist as Verilog that simulates."""

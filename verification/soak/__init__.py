"""Random frames, stalls and faults through the video core, at the speed of a Verilog bench."""

// The two ECP5 cells for which Yosys has no simulation model, in the modes that Yosys uses.
// What the silicon leaves undefined is noise here.
{%- macro bus(name, bits) %}{% for bit in range(bits - 1, -1, -1) %}{{ name }}{{ bit }}{{ ", " if bit }}{% endfor %}{% endmacro %}

module MULT18X18D (
    input {{ bus("A", 18) }}, {{ bus("B", 18) }}, {{ bus("C", 18) }}, SIGNEDA, SIGNEDB, SOURCEA, SOURCEB,
    output {{ bus("P", 36) }}
);
  wire [35:0] a = { {18{SIGNEDA & A17}}, {{ bus("A", 18) }} }, b = { {18{SIGNEDB & B17}}, {{ bus("B", 18) }} };
  assign { {{ bus("P", 36) }} } = a * b;
endmodule

// 1,024 words of two 9-bit bytes. A port narrower than a byte skips each ninth bit. One of 18 or 36 bits has
// its byte enables in the low bits of its address, and one of 36 takes the data pins of both sides.
module DP16KD (
{%- for side in "AB" %}
    input {{ bus("DI" ~ side, 18) }}, {{ bus("AD" ~ side, 14) }}, {{ bus("CS" ~ side, 3) }},
    input CE{{ side }}, OCE{{ side }}, CLK{{ side }}, WE{{ side }}, RST{{ side }},
    output {{ bus("DO" ~ side, 18) }}{{ "," if side == "A" }}
{%- endfor %}
);
  parameter RESETMODE = "SYNC", ASYNC_RESET_RELEASE = "SYNC", GSR = "AUTO";
{%- for row in range(64) %}
  parameter [319:0] INITVAL_{{ "%02X" % row }} = 0;
{%- endfor %}
{%- for side in "AB" %}
  parameter DATA_WIDTH_{{ side }} = 18, REGMODE_{{ side }} = "NOREG", WRITEMODE_{{ side }} = "NORMAL";
  parameter CSDECODE_{{ side }} = "0b000", CLK{{ side }}MUX = "CLK{{ side }}", OCE{{ side }}MUX = "OCE{{ side }}";
  wire [13:0] at_{{ side }} = { {{ bus("AD" ~ side, 14) }} };
  wire [17:0] in_{{ side }} = { {{ bus("DI" ~ side, 18) }} };
  wire writes_{{ side }} = CE{{ side }} && WE{{ side }};
  bit [35:0] latched_{{ side }}, registered_{{ side }};
  wire [35:0] out_{{ side }} = REGMODE_{{ side }} == "OUTREG" ? registered_{{ side }} : latched_{{ side }};
{%- endfor %}
  assign { {{ bus("DOB", 18) }}, {{ bus("DOA", 18) }} } = DATA_WIDTH_B == 36 ? out_B : {out_B[17:0], out_A[17:0]};

  localparam [64*320-1:0] INITVAL = { {% for row in range(63, -1, -1) %}INITVAL_{{ "%02X" % row }}{{ ", " if row }}{% endfor %} };
  bit [18*1024-1:0] bits;
  initial for (int word = 0; word < 1024; word++) bits[18*word+:18] = INITVAL[20*word+:18];

  function automatic int place(bit [13:0] at, int width);
    int first = at & ~((width < 9 ? width : width / 9 * 8) - 1);
    return first + first / 8;
  endfunction

  // The design has one clock.
  always @(posedge CLKA) begin
{%- for side in "AB" %}
    automatic int first_{{ side }} = place(at_{{ side }}, DATA_WIDTH_{{ side }});
{%- endfor %}
    automatic bit overlap = first_A < first_B + DATA_WIDTH_B && first_B < first_A + DATA_WIDTH_A;
    automatic bit [35:0] old_A = bits[first_A+:DATA_WIDTH_A], old_B = bits[first_B+:DATA_WIDTH_B];
    automatic bit changes_A = writes_A && (DATA_WIDTH_A < 18 || (at_A[3:0] & (DATA_WIDTH_A == 18 ? 3 : 15)) != 0);
    automatic bit changes_B = writes_B && (DATA_WIDTH_B < 18 || at_B[1:0] != 0);
{%- for side, data in (("A", "{in_B, in_A}"), ("B", "{18'd0, in_B}")) %}
    if (changes_{{ side }}) begin
      automatic bit [35:0] word = {{ data }};
      if (DATA_WIDTH_{{ side }} >= 18)
        for (int lane = 0; lane < 4; lane++) if (!at_{{ side }}[lane]) word[9*lane+:9] = old_{{ side }}[9*lane+:9];
      bits[first_{{ side }}+:DATA_WIDTH_{{ side }}] = word[DATA_WIDTH_{{ side }}-1:0];
    end
{%- endfor %}
{%- for side, other in ("AB", "BA") %}
    if (CE{{ side }}) begin
      if (overlap && changes_{{ other }}) latched_{{ side }} <= 36'({$urandom, $urandom});
      else if (!WE{{ side }} || WRITEMODE_{{ side }} == "READBEFOREWRITE") latched_{{ side }} <= old_{{ side }};
      else if (WRITEMODE_{{ side }} == "WRITETHROUGH") latched_{{ side }} <= bits[first_{{ side }}+:DATA_WIDTH_{{ side }}];
    end
    if (OCE{{ side }} != (OCE{{ side }}MUX == "INV")) registered_{{ side }} <= latched_{{ side }};
    if (RST{{ side }}) {latched_{{ side }}, registered_{{ side }}} <= 0;
{%- endfor %}
  end
endmodule

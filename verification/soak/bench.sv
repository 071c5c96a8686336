// The video core among a source, a sink and the least helpful memory that AXI4 allows. It obeys the commands
// on its standard input, which bench.py describes, and stops with FAIL if the core breaks a rule of a bus.
`timescale 1ns / 1ns

module soak_bench;
  /* verilator coverage_off */
  localparam DATA_BITS = {{ video.data_bits }};
  localparam STDIN = 32'h8000_0000;

  bit aclk = 0;
  always #5 aclk = ~aclk;
{% for name, bits, is_input in ports if name != "aclk" %}
  {{ "bit" if is_input else "wire" }} [{{ bits - 1 }}:0] {{ name }};
{%- endfor %}
  top core (.*);

  longint cycle = 0;
  always @(posedge aclk) cycle <= cycle + 1;

  function automatic void require(bit holds, string rule);
    if (!holds) begin
      $display("FAIL in cycle %0d: %s", cycle, rule);
      $fflush;
      $fatal(1);
    end
  endfunction

  function automatic bit chance(int per_cent);
    return $urandom % 100 < per_cent;
  endfunction

  // Per cent of cycles, then the most cycles before an answer. A pause lasts up to `spell` cycles.
  int idle, stall, ar_stall, r_stall, aw_stall, w_stall, b_stall, latency, spell = 1;
  bit idles, stalls, ar_stalls, r_stalls, aw_stalls, w_stalls, b_stalls;
  always @(posedge aclk) if ($urandom % spell == 0) begin
    {idles, stalls} <= {chance(idle), chance(stall)};
    {ar_stalls, r_stalls} <= {chance(ar_stall), chance(r_stall)};
    {aw_stalls, w_stalls, b_stalls} <= {chance(aw_stall), chance(w_stall), chance(b_stall)};
  end

  // ---- Corner cases that only the ports show ----
  typedef enum {
    input_held_back, output_stalled, read_address_stalled, write_address_stalled, write_data_stalled,
    six_reads_outstanding, reads_out_of_order, reads_interleaved, writes_out_of_order, data_before_address,
    burst_of_one_word, burst_of_sixteen_words, write_of_some_bytes, register_answer_stalled
  } corner_t;
  int corners[corner_t];

  // ---- An offer holds still until it is taken ----
  `define HOLDS(name, valid, ready, payload, corner) \
    bit name``_waits; \
    bit [127:0] name``_offer; \
    always @(posedge aclk) begin \
      if (name``_waits && aresetn) begin \
        require(valid && name``_offer == 128'(payload), `"name changed in a stall`"); \
        corners[corner]++; \
      end \
      name``_waits <= aresetn && valid && !ready; \
      name``_offer <= 128'(payload); \
    end
  `HOLDS(m_axis, m_axis_tvalid, m_axis_tready, {m_axis_tlast, m_axis_tuser, m_axis_tdata}, output_stalled)
  `HOLDS(ar, m_axi_arvalid, m_axi_arready, {m_axi_arid, m_axi_araddr, m_axi_arlen}, read_address_stalled)
  `HOLDS(aw, m_axi_awvalid, m_axi_awready, {m_axi_awid, m_axi_awaddr, m_axi_awlen}, write_address_stalled)
  `HOLDS(w, m_axi_wvalid, m_axi_wready, {m_axi_wlast, m_axi_wstrb, m_axi_wdata}, write_data_stalled)
  `HOLDS(b, s_axil_bvalid, s_axil_bready, s_axil_bresp, register_answer_stalled)
  `HOLDS(r, s_axil_rvalid, s_axil_rready, {s_axil_rresp, s_axil_rdata}, register_answer_stalled)

  // ---- The video. A beat is tlast, tuser and tdata ----
  bit [63:0] unsent[$], received[$];
  always @(posedge aclk) begin
    if (s_axis_tvalid && !s_axis_tready) corners[input_held_back]++;
    if (s_axis_tready || !s_axis_tvalid) begin
      automatic bit offers = unsent.size() != 0 && !idles;
      automatic bit [63:0] beat = {$urandom, $urandom};
      if (offers) beat = unsent.pop_front();
      {s_axis_tvalid, s_axis_tlast, s_axis_tuser, s_axis_tdata} <= {offers, beat[DATA_BITS+1:0]};
    end
    m_axis_tready <= !stalls;
    if (m_axis_tvalid && m_axis_tready) received.push_back(64'({m_axis_tlast, m_axis_tuser, m_axis_tdata}));
    if (!aresetn) begin
      s_axis_tvalid <= 0;
      received.delete();
    end
  end

  // ---- The memory. It reorders and interleaves IDs, shows a write only as it answers, and starts as noise ----
  typedef struct packed { bit [2:0] id; bit [28:0] at; bit [7:0] further; longint due; } burst_t;
  typedef struct packed { bit last; bit [7:0] strobes; bit [63:0] word; } beat_t;
  bit [63:0] words[bit [28:0]];
  bit [28:0] plan_start, plan_end, buffer_start, buffer_end;
  burst_t reads[$], addressed[$], writes[$];
  beat_t beats[$], held[8][$];
  int reads_to_error, writes_to_error;  // counted down; the word or burst that reaches zero fails
  int unfinished_id = -1;

  function automatic burst_t burst(bit [2:0] id, bit [31:0] address, bit [7:0] further, bit may_be_plan);
    bit [28:0] at = address[31:3];
    bit in_plan = at >= plan_start && at + further < plan_end;
    require(address[2:0] == 0 && at[3:0] + further < 16, "a burst leaves its 128 bytes");
    require(at >= buffer_start && at + further < buffer_end || may_be_plan && in_plan, "a burst goes astray");
    if (further == 0) corners[burst_of_one_word]++;
    if (further == 15) corners[burst_of_sixteen_words]++;
    return {id, at, further, cycle + 64'($urandom % (latency + 1))};
  endfunction

  // Any burst that is due and has none of its own ID ahead, or -1.
  function automatic int choose(ref burst_t bursts[$]);
    int pick = $urandom % bursts.size();
    for (int earlier = pick - 1; earlier >= 0; earlier--) if (bursts[earlier].id == bursts[pick].id) pick = earlier;
    return bursts[pick].due <= cycle ? pick : -1;
  endfunction

  function automatic bit [63:0] word_at(bit [28:0] at);
    return words.exists(at) != 0 ? words[at] : {$urandom, $urandom};
  endfunction

  always @(posedge aclk) begin
    automatic int pick = -1;
    m_axi_arready <= !ar_stalls;
    {m_axi_rvalid, m_axi_rid, m_axi_rlast, m_axi_rresp} <= {1'b0, 6'($urandom)};
    if (m_axi_rvalid) require(m_axi_rready, "rready is low");
    if (reads.size() != 0 && !r_stalls) pick = choose(reads);
    if (pick >= 0) begin
      automatic burst_t read = reads[pick];
      automatic bit fails = reads_to_error == 1;
      if (reads_to_error != 0) reads_to_error--;
      {m_axi_rvalid, m_axi_rid, m_axi_rlast} <= {1'b1, read.id, read.further == 0};
      m_axi_rresp <= {fails, fails && chance(50)};
      m_axi_rdata <= fails && chance(50) ? {$urandom, $urandom} : word_at(read.at);
      if (pick != 0) corners[reads_out_of_order]++;
      if (unfinished_id >= 0 && unfinished_id != int'(read.id)) corners[reads_interleaved]++;
      unfinished_id = read.further == 0 ? -1 : int'(read.id);
      if (read.further == 0) reads.delete(pick);
      else reads[pick] = {read.id, read.at + 29'd1, read.further - 8'd1, read.due};
    end
    if (m_axi_arvalid && m_axi_arready && aresetn) begin
      reads.push_back(burst(m_axi_arid, m_axi_araddr, m_axi_arlen, 1));
      require(reads.size() <= 6, "more than six reads are outstanding");
      if (reads.size() == 6) corners[six_reads_outstanding]++;
    end
    if (!aresetn) reads.delete();
  end

  always @(posedge aclk) begin
    automatic int pick = -1;
    {m_axi_awready, m_axi_wready} <= {!aw_stalls, !w_stalls};
    {m_axi_bvalid, m_axi_bid, m_axi_bresp} <= {1'b0, 5'($urandom)};
    if (m_axi_bvalid) require(m_axi_bready, "bready is low");
    if (writes.size() != 0 && !b_stalls) pick = choose(writes);
    if (pick >= 0) begin
      automatic burst_t write = writes[pick];
      automatic bit fails = writes_to_error == 1;
      if (writes_to_error != 0) writes_to_error--;
      for (int k = 0; k <= write.further; k++) begin
        automatic beat_t beat = held[write.id].pop_front();
        automatic bit [63:0] word = word_at(write.at + 29'(k));
        for (int lane = 0; lane < 8; lane++) if (beat.strobes[lane]) word[8*lane+:8] = beat.word[8*lane+:8];
        if (!fails) words[write.at+29'(k)] = word;
        if (beat.strobes != 8'hff) corners[write_of_some_bytes]++;
      end
      {m_axi_bvalid, m_axi_bid, m_axi_bresp} <= {1'b1, write.id, fails, fails && chance(50)};
      if (pick != 0) corners[writes_out_of_order]++;
      writes.delete(pick);
    end
    if (m_axi_awvalid && m_axi_awready && aresetn) addressed.push_back(burst(m_axi_awid, m_axi_awaddr, m_axi_awlen, 0));
    if (m_axi_wvalid && m_axi_wready) begin
      beats.push_back({m_axi_wlast, m_axi_wstrb, m_axi_wdata});
      if (addressed.size() == 0) corners[data_before_address]++;
    end
    if (addressed.size() != 0 && beats.size() > addressed[0].further) begin
      automatic burst_t write = addressed.pop_front();
      for (int k = 0; k <= write.further; k++) begin
        automatic beat_t beat = beats.pop_front();
        require(beat.last == (k == write.further), "wlast is out of place");
        held[write.id].push_back(beat);
      end
      writes.push_back(write);
    end
    if (!aresetn) begin
      addressed.delete();
      writes.delete();
      beats.delete();
      foreach (held[id]) held[id].delete();
    end
  end

  // ---- The host. It acts on the falling edge, and sees what the next rising edge will ----
  task automatic access(bit writing, bit [7:0] address, bit [31:0] word);
    bit address_due = 1, word_due = writing, answered = 0;
    {s_axil_awaddr, s_axil_araddr, s_axil_wdata, s_axil_wstrb} = {address, address, word, 4'hf};
    for (int waited = 0; !answered; waited++) begin
      require(waited < 1000, "the registers do not answer");
      s_axil_awvalid = writing && address_due && (s_axil_awvalid || chance(50));
      s_axil_arvalid = !writing && address_due;
      s_axil_wvalid = word_due && (s_axil_wvalid || chance(50));
      {s_axil_bready, s_axil_rready} = 2'($urandom);
      answered = s_axil_bvalid && s_axil_bready || s_axil_rvalid && s_axil_rready;
      if (answered) $display("%h", writing ? 32'(s_axil_bresp) : s_axil_rdata);
      if (s_axil_awvalid && s_axil_awready || s_axil_arvalid && s_axil_arready) address_due = 0;
      if (s_axil_wvalid && s_axil_wready) word_due = 0;
      @(negedge aclk);
    end
  endtask

  function automatic bit [63:0] number();
    bit [63:0] value;
    void'($fscanf(STDIN, "%h", value));
    return value;
  endfunction

  initial begin
    string command;
    bit [63:0] a, b, word;
    while ($fscanf(STDIN, "%s %h %h", command, a, b) == 3) begin
      case (command)
        "write": access(1, a[7:0], b[31:0]);
        "read": access(0, a[7:0], 0);
        "irq": $display("%h", irq);
        "reset": begin
          aresetn = 0;
          repeat (16) @(negedge aclk);
          unsent.delete();
          aresetn = 1;
          repeat (4) @(negedge aclk);
        end
        "wait": repeat (a[31:0]) @(negedge aclk);
        "plan": {plan_start, plan_end} = {a[28:0], b[28:0]};
        "buffer": {buffer_start, buffer_end} = {a[28:0], b[28:0]};
        "load": for (int k = 0; k < b; k++) words[a[28:0]+29'(k)] = number();
        "send": repeat (a[31:0]) unsent.push_back(number());
        "unsent": $display("%h", unsent.size() + s_axis_tvalid);
        "video": {idle, stall} = {a[31:0], b[31:0]};
        "reading": {ar_stall, r_stall} = {a[31:0], b[31:0]};
        "writing": {aw_stall, w_stall} = {a[31:0], b[31:0]};
        "answering": {b_stall, latency} = {a[31:0], b[31:0]};
        "spell": spell = a[31:0];
        "fail": begin
          $display("%h %h", reads_to_error, writes_to_error);
          {reads_to_error, writes_to_error} = {a[31:0], b[31:0]};
        end
        "receive": begin
          for (int waited = 0; received.size() < a && waited < b; waited++) @(negedge aclk);
          for (int k = 0; k < a && received.size() != 0; k++) begin
            word = received.pop_front();
            $write("%h ", word);
          end
          $display;
        end
        "corners": begin
          corner_t corner;
          corner = corner.first();
          repeat (corner.num()) begin
            $write("%s %0d ", corner.name(), corners[corner]);
            corner = corner.next();
          end
          $display("cycles %0d", cycle);
        end
        default: require(0, {"no command ", command});
      endcase
      $fflush;
    end
    $finish;
  end
endmodule

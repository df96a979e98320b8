// The transaction-level bench: a clock, a core, and a Conductor that plays script.bin into replies.bin.
// cocotb raises `go` and awaits `done`; it takes no part in the cycles between.
// With GATES, the core is a mapped chip, with real three-state pins.
module batch_shell;
  reg clk /*verilator public_flat_rd*/ = 0;
  reg go /*verilator public_flat_rw*/ = 0;
  reg done /*verilator public_flat_rd*/ = 0;
  reg [1:0] complaint /*verilator public_flat_rd*/ = 0;  // server.py has the words.
  reg waves /*verilator public_flat_rw*/ = 0;
  reg rst = 1, playing = 0;
  reg every_cycle /*verilator public_flat_rw*/ = 0;
  always #5 clk <= ~clk;

  wire cfg_select, request_valid, reply_valid, reply_ready, req, ack, oe, ready, pattern_fired;
  wire script_ready, replies_valid, probe, restart, idle;
  wire [7:0] request, reply, replies;
  wire [31:0] chord, readout;
  wire [1:0] phase;
  integer next = -1;  // The script's next byte, or -1 at its end.

  conductor conductor (
      .clk(clk), .rst(rst), .probe(probe), .restart(restart), .idle(idle),
      .script_valid(next >= 0), .script_payload(next[7:0]), .script_ready(script_ready),
      .replies_valid(replies_valid), .replies_payload(replies), .replies_ready(1'b1),
      .core_cfg_select(cfg_select), .core_cfg_request_valid(request_valid), .core_cfg_request_payload(request),
      .core_cfg_reply_valid(reply_valid), .core_cfg_reply_ready(reply_ready), .core_cfg_reply_payload(reply),
      .core_vsb_req(req), .core_vsb_ack(ack), .core_vsb_phase(phase),
      .core_vsb_i(chord), .core_vsb_o(readout), .core_vsb_oe(oe),
      .core_ready(ready), .core_pattern_fired(pattern_fired));

`ifdef GATES
  wire [31:0] vsb = req ? chord : 32'bz;
  assign {readout, oe} = {vsb, 1'b1};
  decima8_chip core (
      .vsb(vsb), .cfg_cs_n(1'b1), .cfg_sclk(1'b0), .cfg_mosi(1'b0), .cfg_miso(),
`else
  decima8_core core (
      .vsb_i(chord), .vsb_o(readout), .vsb_oe(oe),
`endif
      .clk(clk), .rst(rst | restart), .ready(ready), .pattern_fired(pattern_fired),
      .cfg_select(cfg_select), .cfg_request_valid(request_valid), .cfg_request_payload(request),
      .cfg_reply_valid(reply_valid), .cfg_reply_ready(reply_ready), .cfg_reply_payload(reply),
      .vsb_req(req), .vsb_ack(ack), .vsb_phase(phase));

`ifdef GATES
  localparam RESET_CYCLES = 3;  // The SPI port's synchronisers have no reset, and take two cycles to fill.
`ifdef VERILATOR
`include "bundles.vh"
`endif
  reg window = 0;
  always @(posedge clk) window <= waves;
  always @(posedge waves) begin
    $dumpfile("waves.vcd");
    $dumpvars(1, core);
    $dumpvars(1, window);
  end
`else
  localparam RESET_CYCLES = 1;
  // Unless someone watches, a script plays in no simulated time, which spares a trip through cocotb at each edge.
  always @(posedge clk or negedge clk) if (playing && !waves && !every_cycle) clk <= ~clk;
  always @(posedge waves) begin
    $dumpfile("waves.fst");
    $dumpvars;
  end
`endif

  integer script = 0, out = 0, waited = 0, at;
  integer fuse = 0;  // The cycles from the next flash to a reset; script.py has `interrupted_flash`.
  reg burning = 0;
  reg [1:0] fault = 0;
  reg [63:0] held;  // Bytes on their way out, the latest on top: a call of $fwrite costs far more than a byte.
  reg [3:0] holding = 0;
  task put(input integer size, input [31:0] value);
    begin
      if (^value === 1'bx) fault = 2;
      if (fault == 0) repeat (size) begin
        held = {value[7:0], held[63:8]};
        holding = (holding + 1) % 8;
        if (holding == 0) $fwrite(out, "%u", held);
        value = value >> 8;
      end
    end
  endtask
  task flush;
    while (holding != 0) begin
      $fwrite(out, "%c", held[64 - 8 * holding +: 8]);
      holding = holding - 1;
    end
  endtask

  always @(posedge clk) begin
    if ($time >= 10 * RESET_CYCLES - 5) rst <= 0;
    if (!go) done <= 0;
    if (go && !done && !playing && !rst) begin
      script = $fopen("script.bin", "rb");
      out = $fopen("replies.bin", "wb");
      next <= $fgetc(script);
      playing <= 1;
      waited <= 0;
    end
    if (playing) begin
      waited <= waited + 1;
      if (next >= 0 && script_ready) begin
        next <= $fgetc(script);
        waited <= 0;
      end
      if (idle && next >= 128) fuse <= fuse + next - 128;
      if (fuse != 0 && (req || burning)) {fuse, burning, rst} <= {fuse - 32'd1, fuse != 1, fuse == 1};
      if (replies_valid) put(1, replies);
      if (waited == `PATIENCE) fault = 1;
`ifdef GATES
      if (^{ready, pattern_fired, phase, reply_valid} === 1'bx) fault = 3;
      if (probe) begin
`include "probe.vh"
      end
`endif
`ifdef PROBE_ROWS  // The back door; readback.py reads what it writes.
      if (probe) begin
        flush;
        for (at = 0; at < `PROBE_ROWS; at = at + 1)
          $fwrite(out, "%u%u", 1'(core.array.state.written >> at) ? core.array.state.rows[at] : '0,
                  1'(core.array.fired.written >> at) ? core.array.fired.rows[at] : '0);
        for (at = 0; at < `PROBE_WORDS; at = at + 1) $fwrite(out, "%u", core.array.sweep.accumulators[at]);
      end
`endif
      if (next < 0 && idle && fuse == 0 && !rst || fault != 0) begin
        flush;
        $fclose(script);
        $fclose(out);
        playing <= 0;
        complaint = fault;
        fault = 0;
        done <= 1;
      end
    end
  end
endmodule

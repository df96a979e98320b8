// The pin-level bench: a clock, the Conductor's side of the VSB, and monitors for the shared wires.
module pin_shell;
  /*verilator public_flat_rw_on*/
  reg clk = 0, rst = 1, waves = 0;
  reg vsb_req = 0, vsb_ack = 0, driving = 0, cfg_cs_n = 1, cfg_sclk = 0, cfg_mosi = 0;
  reg [31:0] chord = 0;
  wire ready, pattern_fired, miso, miso_floats, vsb_floats;
  wire [1:0] vsb_phase;
  wire [31:0] sensed;
  // The rules that were broken; pins.py names them.
  reg [3:0] broken = 0;
  /*verilator public_off*/

  always #5 clk = ~clk;
  always @(posedge waves) begin
    $dumpfile("waves.fst");
    $dumpvars;
  end

  wire cfg_miso;
  wire [31:0] vsb = driving ? chord : 32'bz;
  assign {sensed, miso} = {vsb, cfg_miso};
  assign vsb_floats = vsb === 32'bz;
  assign miso_floats = cfg_miso === 1'bz;

  `TOP island (
      .clk(clk), .rst(rst), .ready(ready), .pattern_fired(pattern_fired),
      .vsb(vsb), .vsb_req(vsb_req), .vsb_ack(vsb_ack), .vsb_phase(vsb_phase),
      .cfg_cs_n(cfg_cs_n), .cfg_sclk(cfg_sclk), .cfg_mosi(cfg_mosi), .cfg_miso(cfg_miso));

  localparam WRITE = 2'b10;
  reg [1:0] phase_before = 0;
  reg rst_before = 1;
  always @(negedge clk) begin
    {phase_before, rst_before} <= {vsb_phase, rst};
    if (rst) broken <= 0;
    else broken <= broken | {
        rst_before ? vsb_phase != 0 : vsb_phase != phase_before && vsb_phase != {phase_before[0], ~phase_before[1]},
        cfg_cs_n != miso_floats,
        vsb_phase == WRITE && (driving || vsb_floats),
        vsb_phase != WRITE && (driving ? sensed != chord : !vsb_floats)};
  end
endmodule

// The simulated board: `decima8_board`, and the host's UART at its rx and tx. The other pins rest.
// As in batch_shell.v, cocotb raises `go` and awaits `done`. Meanwhile script.bin goes down the line, and what comes
// back goes into replies.bin, until the board has nothing more to say.
module line_shell;
  localparam BIT = `DIVISOR;
  reg clk /*verilator public_flat_rd*/ = 0;
  reg go /*verilator public_flat_rw*/ = 0;
  reg done /*verilator public_flat_rd*/ = 0;
  reg [1:0] complaint /*verilator public_flat_rd*/ = 0;
  reg waves /*verilator public_flat_rw*/ = 0;
  reg rst = 1, playing = 0;
  always #5 clk <= ~clk;
  always @(posedge clk or negedge clk) if (playing) clk <= ~clk;

  reg [9:0] outgoing = '1;
  reg [7:0] incoming;
  wire tx;
  decima8_board board (
      .clk(clk), .rst(rst), .rx(outgoing[0]), .tx(tx),
      .vsb_req(1'b0), .vsb_ack(1'b0), .vsb_i(32'b0), .cfg_cs_n(1'b1), .cfg_sclk(1'b0), .cfg_mosi(1'b0));

  // `sending` and `hearing` count the cycles into a byte.
  integer script = 0, out = 0, next, sending = 0, hearing = 0, quiet = 0;
  always @(posedge clk) begin
    if ($time >= 25) rst <= 0;
    if (!go) done <= 0;
    if (go && !done && !playing && !rst) begin
      script = $fopen("script.bin", "rb");
      out = $fopen("replies.bin", "wb");
      playing <= 1;
      quiet <= 0;
    end
    if (playing) begin
      if (sending != 0) begin
        if (sending % BIT == 0) outgoing <= {1'b1, outgoing[9:1]};
        sending <= (sending + 1) % (10 * BIT);
      end else if (quiet == 0) begin
        next = $fgetc(script);
        if (next >= 0) outgoing <= {1'b1, next[7:0], 1'b0};
        sending <= next >= 0;
      end

      if (hearing != 0 || !tx) hearing <= hearing + 1;
      if (hearing % BIT == BIT / 2) incoming <= {tx, incoming[7:1]};
      if (hearing == 9 * BIT + BIT / 2) begin
        if (tx) $fwrite(out, "%c", incoming);  // A byte with no stop bit is lost.
        hearing <= 0;
      end

      quiet <= next >= 0 || hearing != 0 || board.bridge.playing ? 0 : quiet + 1;
      if (quiet == 20 * BIT) begin
        $fclose(script);
        $fclose(out);
        playing <= 0;
        done <= 1;
      end
    end
  end
endmodule

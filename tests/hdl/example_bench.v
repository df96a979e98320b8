// Bakes blob.hex through the exported example, and prints the readout of each chord in chords.hex.
module example_bench;
  reg clk = 0, rst = 1, start = 0, select = 0, valid = 0;
  reg [31:0] chord, word;
  reg [7:0] payload;
  wire [31:0] readout;
  wire idle;
  integer file;

  decima8_example example (
      .clk(clk), .rst(rst), .start(start), .chord(chord), .idle(idle), .readout(readout), .cfg_select(select),
      .cfg_request_valid(valid), .cfg_request_payload(payload), .cfg_reply_ready(1'b0)
  );
  always #1 clk = !clk;
  initial #200000 $finish;

  initial begin
    @(negedge clk) @(negedge clk) {rst, select, valid, payload} = {3'b011, 8'h01};
    file = $fopen("blob.hex", "r");
    while ($fscanf(file, "%h", word) == 1) @(negedge clk) payload = word;
    @(negedge clk) {select, valid} = 0;
    @(negedge clk) {select, valid, payload} = {2'b11, 8'h03};
    @(negedge clk) {select, valid} = 0;
    file = $fopen("chords.hex", "r");
    while ($fscanf(file, "%h", word) == 1) begin
      while (idle !== 1) @(negedge clk);
      {start, chord} = {1'b1, word};
      @(negedge clk) {start, chord} = {1'b0, 32'bx};
      while (idle !== 1) @(negedge clk);
      $display("%h", readout);
    end
    $finish;
  end
endmodule

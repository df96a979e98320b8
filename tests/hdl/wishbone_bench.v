// A Wishbone master. Each line of steps.hex is a kind (0 write, 1 read, 2 read until bit 8 is low), an offset and data.
module wishbone_bench;
  reg clk = 0, rst = 1, cyc = 0, stb = 0, we = 0;
  reg [2:0] adr;
  reg [31:0] sent, taken;
  reg [43:0] step;
  wire [31:0] received;
  wire ack;
  integer file, waited;

  decima8_wishbone slave (
      .clk(clk), .rst(rst), .wb_cyc_i(cyc), .wb_stb_i(stb), .wb_we_i(we), .wb_adr_i(adr), .wb_dat_i(sent),
      .wb_dat_o(received), .wb_ack_o(ack)
  );
  always #1 clk = !clk;
  always @(posedge clk) if (!rst && !(cyc && stb) && ack !== 0) $display("ACK without STB");

  task transfer;
    begin
      while (($random & 3) == 0) begin  // Most accesses are back to back. In a gap, CYC or STB alone must do nothing.
        {cyc, stb} <= {$random} % 3;
        @(posedge clk);
      end
      {cyc, stb, we, adr, sent} <= {2'b11, step[43:40] == 0, step[36:34], step[31:0]};
      @(posedge clk);
      while (ack !== 1) begin
        waited = waited + 1;
        if (waited > 5000) $finish;
        @(posedge clk);
      end
      taken = received;
    end
  endtask

  initial begin
    file = $fopen("steps.hex", "r");
    @(posedge clk) rst <= 0;
    while ($fscanf(file, "%h", step) == 1) begin
      waited = 0;
      transfer;
      while (step[43:40] == 2 && taken[8]) transfer;
      if (step[43:40] != 0) $display("%h", taken);
    end
    $finish;
  end
endmodule

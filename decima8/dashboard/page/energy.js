// An EnergyReport.
function joules(pj) {
  if (pj === null) return "unpriced";
  const step = pj ? clamp(Math.floor(Math.log10(Math.abs(pj)) / 3), -1, 4) : 0;
  return `${Number((pj / 1000 ** step).toPrecision(3))} ${["fJ", "pJ", "nJ", "µJ", "mJ", "J"][step + 1]}`;
}

function energyPanel(report) {
  const count = (number) => number?.toLocaleString("en") ?? "";
  const meter = (share) =>
    element("div", { className: "meter" }, element("div", { style: `width: ${100 * clamp(share || 0, 0, 1)}%` }));
  const { energy, ops } = report;
  const totals = [
    ["the run", `${joules(energy?.total_pj ?? null)} over ${count(report.flashes)} flashes`],
    report.per_sample && ["a sample", `${joules(report.per_sample.total_pj)} over ${report.per_sample.flashes} flashes`],
    energy?.dense_pj && ["done densely", joules(energy.dense_pj)],
    report.latency && ["time a flash", `${count(Math.round(report.per_flash.total_ns))} ns`],
  ];
  const stages = Object.entries(report.stages).map(([name, stage]) =>
    [name, joules(stage.pj), meter(stage.pj / energy?.total_pj), count(stage.count)]);
  const notes = [...report.notes, ...(report.unpriced.length ? [`unpriced: ${report.unpriced.join(", ")}`] : [])];
  const counted = Object.values(report.stages).some((stage) => stage.count !== null);
  return [
    element("div", {},
      element("p", { className: "total" }, energy ? `${joules(report.per_flash.total_pj)} a flash` : "No energy figure",
        element("span", { className: "badge" }, report.estimate ? "estimate" : "measured")),
      table(totals.filter(Boolean)),
      element("h3", {}, `Sparse work is ${(100 * report.efficiency.sop_over_mac).toPrecision(3)}% of dense`),
      table([["dense MACs", count(ops.mac), meter(1)], ["sparse SOPs", count(ops.sop), meter(ops.sop / ops.mac)]])),
    element("div", { className: "figures" }, table(stages, ["stage", "energy", "share", counted ? "events" : ""])),
    element("div", {},
      table([["target", report.target], ["basis", report.basis], ["source", report.source]]),
      element("ul", {}, ...notes.map((note) => element("li", {}, note)))),
  ];
}

// The table of kernels, for a page with a profile.

const percent = (fraction, digits = 0) => `${(fraction * 100).toFixed(digits)}%`;
const milliseconds = (time) => time.toFixed(time >= 0.01 ? 3 : 5);

const callsOf = (kernel) =>
  numbersOf(data.stages.at(-1), (item) => item.kernel === kernel && item.step !== null);

// Those of its first call. The column is narrow, so the node that does the most work comes first.
function nodesOf(kernel) {
  const [first] = callsOf(kernel);
  const main = first === undefined ? [] : [mainSource(data.stages.at(-1), first)];
  return [...new Set([...main, ...data.kernels.rows[kernel].nodes])].join(", ");
}

function showKernels({ summary, rows }) {
  const line = (tag, cells) => element("tr", "", ...cells.map((x) => element(tag, "", x)));
  const lines = rows.map((each, kernel) => {
    const made = line("td", [
      milliseconds(each.ms), percent(each.share, 1), each.calls, each.gflops.toFixed(1),
      each.gbytes_per_second.toFixed(1), percent(each.fraction_of_peak),
      each.result, each.schedule, nodesOf(kernel),
    ]);
    made.cells[5].className = "bar";
    made.cells[5].style.setProperty("--part", percent(each.fraction_of_peak));
    made.cells[7].title = each.schedule;
    made.cells[8].title = each.nodes.join("\n");
    made.onclick = () => goToKernel(kernel);
    return made;
  });
  const heads = ["ms", "share", "calls", "GFLOP/s", "GB/s", "of peak", "result", "schedule", "nodes"];
  const parts = [element("thead", "", line("th", heads)), element("tbody", "", ...lines)];
  fill(byId("kernels"), [element("table", "", element("caption", "", summary), ...parts)]);
  byId("kernels").hidden = false;
}

// Each click goes on to the kernel's next call.
function goToKernel(kernel) {
  if (stage !== data.stages.at(-1)) showStage(data.stages.at(-1));
  const calls = callsOf(kernel);
  const after = stage.items[selected]?.kernel === kernel ? selected : -1;
  if (calls.length) goToItem(calls.find((x) => x > after) ?? calls[0]);
}

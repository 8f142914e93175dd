// All configs together: over time, and by their spread.

const MOST_DOTS = 1500;

function dots(data, many) {
  return {
    data,
    radius: many ? 1.5 : 3,
    borderWidth: 0,
    backgroundColor: color("other", many ? 0.4 : 0.7),
  };
}

function thinningText(count) {
  return count > MOST_DOTS ? ` (${countText(MOST_DOTS)} of ${countText(count)} are drawn)` : "";
}

function progressCard(search) {
  const { value, seconds } = search.trials;
  const ran = search.ran();
  const hasClock = seconds.at(-1) > 0;
  const [unit, unitSeconds] = unitFor(seconds.at(-1));
  let byClock = hasClock && search.reused < search.count / 2;
  const frame = chart("The best result so far", () => {
    const place = (trial) => (byClock ? seconds[trial] / unitSeconds : trial + 1);
    const point = (trial) => ({ x: place(trial), y: value[trial], trial });
    const steps = search.improvements.map(point);
    const cloud = thinned(ran, MOST_DOTS).map(point);
    const baseline = ran.find((trial) => search.isAt(trial, search.baseline));
    const end = place(search.count - 1);
    const x = byClock
      ? axis(
          place(0),
          end,
          (time) => `${numberText(time)} ${unit}`,
          search.recorded ? "time spent compiling and sampling" : "time since the job started",
          false,
        )
      : axis(
          1,
          end,
          (trial) => (Number.isInteger(trial) ? countText(trial) : null),
          "trial",
          false,
        );
    const line = { borderColor: color("winner"), backgroundColor: color("winner"), borderWidth: 2 };
    return {
      type: "scatter",
      data: {
        datasets: [
          { ...line, data: steps, radius: 3 },
          {
            ...line,
            data: [...steps, { ...steps.at(-1), x: end }],
            showLine: true,
            stepped: "before",
            radius: 0,
          },
          dots(cloud, ran.length > 300),
        ],
      },
      options: {
        scales: {
          x,
          y: goalAxis(search, [...steps, ...cloud].map(({ y }) => y).concat(value[baseline])),
        },
        plugins: tooltip(({ trial }) => [
          `Trial ${countText(trial + 1)}: ${search.valueText(value[trial])}`,
          ...search.configLines(search.pointOf(trial)),
        ]),
      },
      plugins: [
        rules("y", [{ value: value[baseline], label: search.baselineTitle, color: "baseline" }]),
      ],
    };
  });
  const best = value[search.improvements.at(-1)];
  const near = search.improvements.find(
    (trial) => Math.abs(value[trial] - best) <= 0.05 * Math.abs(best),
  );
  return card(
    "section.half",
    "Best so far",
    `Trial ${countText(near + 1)} of ${countText(search.count)} was the first within 5% of the best. ` +
      `Grey dots are trials${thinningText(ran.length)}. ${search.direction}`,
    frame,
    hasClock &&
      el(
        "div.controls",
        "Against",
        menu("Horizontal axis", ["time", "trials"], byClock ? 0 : 1, (chosen) => {
          byClock = chosen === 0;
          drawCharts(frame);
        }),
      ),
  );
}

function spreadCard(search) {
  const { edges, counts, logarithmic, median, count } = search.spread;
  const middle = (b) =>
    logarithmic ? Math.sqrt(edges[b] * edges[b + 1]) : (edges[b] + edges[b + 1]) / 2;
  const valueAt = (point) => search.trials.value.find((_, trial) => search.isAt(trial, point));
  return card(
    "section.half",
    "Spread of all configs",
    `The ${search.goalTitle} of the ${counted(count, "config")} that ${search.qualification}. ${search.direction}`,
    chart("A histogram of all configs", () => ({
      type: "bar",
      data: {
        datasets: [
          {
            data: counts.map((y, b) => ({ x: middle(b), y })),
            backgroundColor: color("other", 0.65),
            categoryPercentage: 1,
            barPercentage: 0.92,
          },
        ],
      },
      options: {
        scales: {
          x: { ...goalAxis(search, edges), offset: false, grid: { offset: false } },
          y: {
            beginAtZero: true,
            grace: "20%",
            ticks: { precision: 0, maxTicksLimit: 6 },
            title: { display: true, text: "configs" },
          },
        },
        interaction: { mode: "nearest", axis: "x", intersect: false },
        plugins: tooltip(
          ({ y }, b) =>
            `${counted(y, "config")} from ${search.valueText(edges[b])} to ${search.valueText(edges[b + 1])}`,
        ),
      },
      plugins: [
        rules("x", [
          { value: valueAt(search.winner), label: search.title, color: "winner" },
          { value: valueAt(search.baseline), label: search.baselineTitle, color: "baseline" },
          { value: median, label: "median", color: "text" },
        ]),
      ],
    })),
  );
}

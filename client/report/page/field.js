// All configs together: over time, by their spread, and by time against energy.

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
    `The ${search.goalTitle} of the ${counted(count, "config")} that ran. ${search.direction}`,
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

function paretoCard(search) {
  const { metric, trials: front } = search.pareto;
  const name = search.metricNames[metric];
  const energy = search.trials.metrics[metric];
  const point = (trial) => ({ x: search.times[trial], y: energy[trial], trial });
  const measured = range(search.count).filter(
    (trial) => energy[trial] > 0 && search.times[trial] != null,
  );
  const [quickest, frugal] = [front[0], front.at(-1)];
  // The far-off configs would squeeze the front into a corner.
  const near = measured.filter(
    (trial) =>
      search.times[trial] <= 2 * search.times[frugal] && energy[trial] <= 2 * energy[quickest],
  );
  const cloud = thinned(near, MOST_DOTS).map(point);
  const winner = measured.filter((trial) => search.isAt(trial, search.winner)).map(point);
  const all = [...cloud, ...front.map(point), ...winner];
  const trade =
    front.length === 1
      ? "The quickest config also uses the least energy."
      : `The most frugal config saves ${percentText(1 - energy[frugal] / energy[quickest], 1)} of the quickest one's energy, ` +
        `and takes ${percentText(search.times[frugal] / search.times[quickest] - 1, 1)} longer.`;
  const columns = [
    {
      title: `where it differs from the ${search.title}`,
      style: "wrap",
      key: (trial) => trial,
      show: (trial) =>
        search.isAt(trial, search.winner)
          ? `the ${search.title}`
          : search.configText(search.pointOf(trial), search.winner),
    },
    {
      title: "time",
      key: (trial) => search.times[trial],
      show: (trial) => timeText(search.times[trial]),
    },
    { title: name, key: (trial) => energy[trial], show: (trial) => numberText(energy[trial]) },
  ];
  return card(
    "section",
    "Time against energy",
    `${trade} The line is the Pareto front: no config beats these in both. ` +
      `Grey dots are others within a factor of two${thinningText(near.length)}, and the ring is the ${search.title}.`,
    el(
      "div.pair",
      chart(
        "The Pareto front of time and energy",
        () => ({
          type: "scatter",
          data: {
            datasets: [
              {
                data: winner,
                radius: 8,
                hoverRadius: 8,
                borderColor: color("text"),
                backgroundColor: "transparent",
                borderWidth: 2,
              },
              {
                data: front.map(point),
                showLine: true,
                stepped: "before",
                radius: 4,
                borderWidth: 2,
                borderColor: color("winner"),
                backgroundColor: color("winner"),
              },
              dots(cloud, near.length > 300),
            ],
          },
          options: {
            scales: {
              x: axis(...extent(all.map(({ x }) => x)), (ms) => timeText(ms, true), "time"),
              y: axis(...extent(all.map(({ y }) => y)), numberText, name),
            },
            plugins: tooltip(({ x, y, trial }) => [
              `${timeText(x)}, ${name} ${numberText(y)}`,
              ...search.configLines(search.pointOf(trial)),
            ]),
          },
        }),
        300,
      ),
      new PagedTable(columns, front, {
        pageSize: 8,
        isWinner: (trial) => search.isAt(trial, search.winner),
      }).element,
    ),
  );
}

// The winner: in figures, in words, and against its rivals.

function tile(label, figure, detail, style = "") {
  return el("div", el("span", label), el(`strong.${style}`, figure), el("span", detail));
}

function winnerTiles(search) {
  const { champion, yardstick } = search;
  const timing = champion.timings[0];
  let detail = `the time is ${timeText(timing.time)}`;
  if (search.workloads.length > 1) {
    detail = `over ${search.workloads.length} workloads`;
  } else if (search.goal.unit === "time") {
    detail =
      timing.count > 1
        ? `${timeText(timing.low)} to ${timeText(timing.high)}`
        : "no interval is known";
  }
  const gain =
    search.goal.unit === "speedup" ? null : search.factor(yardstick?.value, champion.value);
  return [
    tile(
      `${capitalized(search.title)}'s ${search.goalTitle}`,
      search.valueText(champion.value),
      detail,
      "winner",
    ),
    gain != null &&
      tile(
        search.goal.followsTime ? "Speed-up" : "Gain",
        factorText(gain),
        `over the ${search.baselineTitle}'s ${search.valueText(yardstick.value)}`,
      ),
  ];
}

function summaryCard(search, heading) {
  const chip = (index, p) => {
    if (search.baseline == null || search.baseline[p] === index)
      return el("code", search.setting(p, index));
    return withAttributes(el("code.changed", search.setting(p, index)), {
      title: `The ${search.baselineTitle} has ${search.setting(p, search.baseline[p])}`,
    });
  };
  const coverage = [
    search.whole && "the whole space",
    search.running && "so far",
    search.reused > 0 && `${countText(search.reused)} reused`,
  ]
    .filter(Boolean)
    .join(", ");
  const verified = {
    reference: "the reference's",
    expected: "the expected",
    baseline: "the baseline's",
  }[search.verified];
  return el(
    "section",
    heading,
    search.notes.map((note) => el("p.note", capitalized(note))),
    el(
      "div.tiles",
      search.champion && winnerTiles(search),
      tile("Configs tried", countText(search.count), coverage),
      tile(
        "Failed",
        countText(search.failed),
        search.failed > 0 ? counted(search.causes.length, "cause") : "",
        search.failed > 0 ? "failure" : "",
      ),
    ),
    search.champion &&
      el(
        "div.chips",
        search.winner.map(chip),
        search.baseline &&
          !Search.samePoint(search.baseline, search.winner) &&
          el("span.muted", `Bold values differ from the ${search.baselineTitle}'s.`),
      ),
    el(
      "div.findings",
      search.findings.map((text) => el("p", text)),
      verified && el("p.muted", `Its outputs were checked against ${verified}.`),
    ),
  );
}

function roleOf(search, contender) {
  const isBaseline = Search.samePoint(contender.point, search.baseline);
  if (contender === search.champion) return { label: search.title, color: "winner" };
  if (isBaseline) return { label: search.baselineTitle, color: "baseline" };
  return { label: `#${search.contenders.indexOf(contender) + 1}`, color: "other" };
}

/** A row of dots for each contender, under its time and that time's interval. */
function samplesChart(search, contenders, workload) {
  const timings = contenders.map((contender) => contender.timings[workload]);
  // One stray sample must not squeeze all the others into a corner.
  const reach = ({ samples, time, low, high }) => {
    const [lower, upper] = [0.25, 0.75].map(
      (share) => samples[Math.floor(samples.length * share)] ?? time,
    );
    const fence = upper + Math.max(4 * (upper - lower), 0.02 * upper);
    return [time, low, high, ...samples.filter((sample) => sample <= fence)];
  };
  const [low, high] = extent(timings.flatMap(reach));
  const scale = axis(low, high, (ms) => timeText(ms, true), "", high > 20 * low);
  if (timings.some(({ samples }) => samples.at(-1) > scale.max)) {
    scale.title = { display: true, text: "▸ marks samples beyond the axis" };
  }
  const datasets = (contender, row) => {
    const { samples, time, low: from, high: to } = timings[row];
    const role = roleOf(search, contender);
    const ink = role.color === "other" ? color("text") : color(role.color);
    const scatter = (index) => row + 0.04 + 0.3 * ((index * 0.618034) % 1);
    return [
      {
        data: [{ x: time, y: row - 0.16, row }],
        pointStyle: "rectRot",
        radius: 5,
        backgroundColor: ink,
      },
      {
        data: [from, to].map((x) => ({ x, y: row - 0.16, row })),
        showLine: true,
        radius: 0,
        borderColor: ink,
        borderWidth: 2,
      },
      {
        data: samples.map((ms, index) => ({
          x: Math.min(ms, scale.max),
          y: scatter(index),
          row,
          ms,
        })),
        pointStyle: samples.map((ms) => (ms > scale.max ? "triangle" : "circle")),
        rotation: 90,
        radius: samples.map((ms) => (ms > scale.max ? 4 : 2.5)),
        borderWidth: 0,
        clip: 6,
        backgroundColor: color(role.color, 0.5),
      },
    ];
  };
  const describe = ({ row, ms }) => [
    ms == null
      ? `${timeText(timings[row].time)} (${timeText(timings[row].low)} to ${timeText(timings[row].high)})`
      : `a sample of ${timeText(ms)}`,
    ...search.configLines(contenders[row].point),
  ];
  return chart(
    "The samples of each contender",
    () => ({
      type: "scatter",
      data: { datasets: contenders.flatMap(datasets) },
      options: {
        plugins: tooltip(describe),
        scales: {
          x: scale,
          y: {
            reverse: true,
            min: -0.5,
            max: contenders.length - 0.5,
            grid: { display: false },
            afterBuildTicks: (built) => {
              built.ticks = contenders.map((_, value) => ({ value }));
            },
            ticks: { autoSkip: false, callback: (row) => roleOf(search, contenders[row]).label },
          },
        },
      },
    }),
    220,
  );
}

function contendersTable(search, workload) {
  const metrics = range(search.metricNames.length)
    .filter(
      (m) =>
        search.metricNames[m] !== search.goal.name &&
        new Set(search.contenders.map((contender) => contender.metrics[m])).size > 1,
    )
    .slice(0, 4);
  const hasValue = search.goal.unit !== "time";
  const row = (contender) => {
    const role = roleOf(search, contender);
    const timing = contender.timings[workload];
    let gap = "";
    if (contender.cause != null) {
      gap = el("span.failure", `${statusText(search.causes[contender.cause].status)} in the final`);
    } else if (contender.breach) {
      gap = el("span.muted", contender.breach);
    } else if (contender.value != null && contender !== search.champion) {
      const ties =
        contender.behind === false && !search.isBetter(contender.value, search.champion.value);
      gap = search.gapText(contender.value, search.champion.value) + (ties ? ": a tie" : "");
    }
    return [
      el(`td.left.${role.color}`, role.label),
      el(
        "td.wrap",
        contender === search.champion ? "" : search.configText(contender.point, search.winner),
      ),
      ...(hasValue ? [search.valueText(contender.value)] : []),
      timeText(timing?.time),
      timing?.count > 1 ? `${timeText(timing.low)} to ${timeText(timing.high)}` : "",
      timing?.count > 0 ? countText(timing.count) : "",
      ...metrics.map((m) => numberText(contender.metrics[m])),
      gap,
    ];
  };
  return plainTable(
    [
      "",
      el("th.left", `where it differs from the ${search.title}`),
      ...(hasValue ? [search.goal.name] : []),
      "time",
      "95% interval",
      "samples",
      ...metrics.map((m) => search.metricNames[m]),
      `against the ${search.title}`,
    ],
    search.contenders.map(row),
  );
}

function samplesCard(search) {
  const { champion, yardstick } = search;
  const pair = yardstick && yardstick !== champion ? [champion, yardstick] : null;
  const leaders = search.contenders.filter(
    (contender, place) =>
      contender === champion ||
      (contender.value != null &&
        place < 6 &&
        (contender !== yardstick || contender.behind === false)),
  );
  const body = el("div");
  const show = (workload) =>
    fill(
      body,
      el(
        "div.pair",
        pair &&
          el(
            "div",
            el("h3", `The ${search.title} and the ${search.baselineTitle}`),
            samplesChart(search, pair, workload),
          ),
        (!pair || leaders.some((each) => !pair.includes(each))) &&
          el(
            "div",
            pair && el("h3", "The best few, close up"),
            samplesChart(search, leaders, workload),
          ),
      ),
      contendersTable(search, workload),
    );
  show(0);

  const { samples, count } = champion.timings[0];
  const caption = [
    search.fromFinal
      ? "These configs were timed again in a final, taking turns on one device."
      : "There has been no final, so these are the trials' own samples.",
    samples.length > 0 && "Each dot is a sample.",
    "The diamond is the config's time, and the bar the 95% confidence interval of its median.",
    search.recorded && "A recorded time is often a mean, and the bar is stretched to reach it.",
    samples.length === 0 &&
      (count > 0 ? "The samples themselves are no longer stored." : "No samples were recorded."),
  ];
  return card(
    "section",
    "Samples",
    caption.filter(Boolean).join(" "),
    search.workloads.length > 1 &&
      el(
        "div.controls",
        "Workload",
        menu(
          "Workload",
          search.workloads.map((workload) => workload.label),
          0,
          (workload) => {
            show(workload);
            drawCharts(body);
          },
        ),
      ),
    body,
  );
}

function workloadsCard(search) {
  const { champion, yardstick } = search;
  const time = (contender, w) => contender?.timings[w].time;
  const speedup = (w) => yardstick && time(yardstick, w) / time(champion, w);
  const alone = ({ quickest, forgone }) =>
    Search.samePoint(quickest, search.winner)
      ? `the ${search.title}`
      : `${search.configText(quickest, search.winner)}: ${forgone >= 1.5 ? factorText(forgone) : percentText(forgone - 1, 1)} faster`;
  const all = search.workloads;
  const columns = [
    { title: "workload", style: "left", key: (w) => w, show: (w) => all[w].label },
    { title: "weight", key: (w) => all[w].weight, show: (w) => percentText(all[w].weight, 1) },
    {
      title: search.title,
      key: (w) => time(champion, w),
      show: (w) => timeText(time(champion, w)),
    },
    {
      title: search.baselineTitle,
      key: (w) => time(yardstick, w),
      show: (w) => timeText(time(yardstick, w)),
    },
    { title: "speed-up", key: speedup, show: (w) => factorText(speedup(w)) },
    {
      title: "quickest trial on this workload alone",
      style: "wrap",
      key: (w) => all[w].forgone,
      show: (w) => alone(all[w]),
    },
  ];
  return card(
    "section",
    "One config for all workloads",
    "The last column is what sharing a config costs.",
    new PagedTable(columns, range(all.length), { isWinner: () => false }).element,
  );
}

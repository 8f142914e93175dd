// Any two measures against each other, with their Pareto front.

/** The time, and each metric that varies or is an objective. `column` has a value for each trial. */
function measuresOf(search) {
  const stated = [...search.tradeOff, search.goal];
  const measure = (name, title, column, text) => ({
    name,
    title,
    column,
    text,
    // A guess where the job does not say. The page shows it, and lets the reader change it.
    maximize:
      stated.find((each) => each.name === name)?.maximize ??
      /flop|\/s|per_s|b_?ps|rate|bandwidth|throughput|occupancy|efficien/i.test(name),
  });
  const metrics = search.metricNames
    .map((name, m) => measure(name, name, search.trials.metrics[m], (value) => numberText(value)))
    .filter(({ name, column }) => {
      const [low, high] = extent(column);
      return low < high || (low === high && search.tradeOff.some((each) => each.name === name));
    });
  const title = search.workloads.length > 1 ? "mean time" : "time";
  return [measure("time_ms", title, search.times, timeText), ...metrics];
}

/** Those of `trials` that no other matches in one measure and beats in the other, the best in `x` first. */
function paretoFront(trials, x, y) {
  const cost = ({ column, maximize }, trial) => (maximize ? -column[trial] : column[trial]);
  const front = [];
  const sorted = [...trials].sort((a, b) => cost(x, a) - cost(x, b) || cost(y, a) - cost(y, b));
  for (const trial of sorted) {
    if (front.length === 0 || cost(y, trial) < cost(y, front.at(-1))) front.push(trial);
  }
  return front;
}

function tradeText(front, x, y) {
  if (front.length === 0) return "No config that may win has both.";
  if (front.length === 1) return "One config is the best in both.";
  const change = ({ title, column, text }) =>
    `${title} goes from ${text(column[front[0]])} to ${text(column[front.at(-1)])}`;
  return `Along the front, ${change(x)}, and ${change(y)}.`;
}

function tradeOffChart(search, x, y, front, others, barred) {
  const point = (trial) => ({ x: x.column[trial], y: y.column[trial], trial });
  const winner = [...front, ...others].filter((trial) => search.isAt(trial, search.winner));
  const [cloud, crosses] = [others, barred].map((trials) => thinned(trials, MOST_DOTS));
  const drawn = [...front, ...winner, ...cloud, ...crosses];
  const scale = ({ title, column, text }) =>
    axis(...extent(drawn.map((trial) => column[trial])), (value) => text(value, true), title);
  return chart(
    `The Pareto front of ${x.title} and ${y.title}`,
    () => ({
      type: "scatter",
      data: {
        datasets: [
          {
            data: winner.map(point),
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
          dots(cloud.map(point), others.length > 300),
          {
            data: crosses.map(point),
            pointStyle: "crossRot",
            radius: barred.length > 300 ? 3 : 5,
            borderWidth: 1.5,
            borderColor: color("failure"),
          },
        ],
      },
      options: {
        scales: { x: scale(x), y: scale(y) },
        plugins: tooltip(({ trial }) => [
          [x, y].map(({ title, column, text }) => `${title} ${text(column[trial])}`).join(", "),
          ...search.configLines(search.pointOf(trial)),
        ]),
      },
    }),
    320,
  );
}

function frontTable(search, x, y, front) {
  const isWinner = (trial) => search.isAt(trial, search.winner);
  const isConfirmed = (trial) => search.front.some((point) => search.isAt(trial, point));
  const areObjectives = search.tradeOff.every(({ name, maximize }) =>
    [x, y].some((each) => each.name === name && each.maximize === maximize),
  );
  const columns = [
    {
      title: search.winner ? `where it differs from the ${search.title}` : "config",
      style: "wrap",
      key: (trial) => trial,
      show: (trial) =>
        isWinner(trial)
          ? `the ${search.title}`
          : search.configText(search.pointOf(trial), search.winner),
    },
    ...[x, y].map(({ title, column, text }) => ({
      title,
      key: (trial) => column[trial],
      show: (trial) => text(column[trial]),
    })),
    search.front.length > 0 &&
      areObjectives && {
        title: "on the final's front",
        key: (trial) => Number(isConfirmed(trial)),
        show: (trial) => (isConfirmed(trial) ? "yes" : "no"),
      },
  ];
  return new PagedTable(columns.filter(Boolean), front, { pageSize: 8, isWinner }).element;
}

function tradeOffBody(search, x, y) {
  const measured = range(search.count).filter(
    (trial) => x.column[trial] != null && y.column[trial] != null,
  );
  const eligible = measured.filter((trial) => !search.breachOf(trial));
  const front = paretoFront(eligible, x, y);
  const onFront = new Set(front);
  const others = eligible.filter((trial) => !onFront.has(trial));
  const barred = measured.filter((trial) => search.breachOf(trial));
  const caption = [
    tradeText(front, x, y),
    front.length > 0 && "The line is the Pareto front of the trials: none beats these in both.",
    others.length > 0 && `Grey dots are the others${thinningText(others.length)}.`,
    barred.length > 0 && "Crosses break a requirement.",
    eligible.some((trial) => search.isAt(trial, search.winner)) &&
      `The ring is the ${search.title}.`,
  ];
  return [
    el("p.caption", caption.filter(Boolean).join(" ")),
    measured.length > 0 &&
      el(
        "div.pair",
        tradeOffChart(search, x, y, front, others, barred),
        front.length > 0 && frontTable(search, x, y, front),
      ),
  ];
}

/** Null unless there are two measures. */
function tradeOffCard(search) {
  const measures = measuresOf(search);
  if (measures.length < 2) return null;
  const stated = search.tradeOff.map(({ name }) => measures.find((each) => each.name === name));
  const chosen = stated.length === 2 && stated.every(Boolean) ? stated : measures.slice(0, 2);
  const body = el("div");
  const show = () => fill(body, tradeOffBody(search, chosen[0], chosen[1]));
  const choose = (label, side) => {
    const redraw = () => {
      direction.selectedIndex = Number(chosen[side].maximize);
      show();
      drawCharts(body);
    };
    const direction = menu(
      `${label}: which is better`,
      ["lower is better", "higher is better"],
      Number(chosen[side].maximize),
      (index) => {
        chosen[side] = { ...chosen[side], maximize: index === 1 };
        redraw();
      },
    );
    const titles = measures.map(({ title }) => title);
    const which = menu(label, titles, measures.indexOf(chosen[side]), (index) => {
      chosen[side] = measures[index];
      redraw();
    });
    return [label, which, direction];
  };
  show();
  return card(
    "section",
    "Trade-offs",
    "",
    el("div.controls", choose("Across", 0), choose("Up", 1)),
    body,
  );
}

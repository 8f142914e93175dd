// What each parameter does, alone and in pairs.

const MOST_EFFECT_CHARTS = 24;

function importanceCard(search) {
  const effects = search.effects.slice(0, MOST_EFFECT_CHARTS);
  const name = (effect) => search.parameters[effect.parameter].name;
  const isFlat = (search.factor(search.spread.worst) ?? Infinity) < 1.05;
  return card(
    "section.half",
    "Importance",
    `Each parameter's share of the variation in ${search.goalTitle} among the configs that ${search.qualification}, ` +
      "alone or together with others." +
      (search.whole
        ? ""
        : " It is modelled from the configs tried: see the note under the effects.") +
      (isFlat ? " All configs lie within 5%, so these shares may be no more than noise." : ""),
    chart(
      "The importance of each parameter",
      () => ({
        type: "bar",
        data: {
          labels: effects.map(
            (effect) => `${shortened(name(effect), 26)}  ${percentText(effect.importance)}`,
          ),
          datasets: [
            {
              data: effects.map((effect) => effect.importance),
              backgroundColor: color("winner"),
              maxBarThickness: 18,
              borderRadius: 2,
            },
          ],
        },
        options: {
          indexAxis: "y",
          scales: {
            x: { min: 0, ticks: { callback: (share) => percentText(share), maxTicksLimit: 6 } },
            y: { grid: { display: false }, ticks: { autoSkip: false, color: color("text") } },
          },
          plugins: tooltip((share, index) => `${name(effects[index])}: ${percentText(share, 1)}`),
        },
      }),
      50 + 28 * effects.length,
    ),
  );
}

function choicesCard(search) {
  const outcome = (trial, p) => {
    if (trial == null) return el("span.muted", search.whole ? "not in the space" : "not tried");
    const { value, cause, points } = search.trials;
    const finalist = search.fromFinal && search.contenderAt(search.pointOf(trial));
    let text = value[trial] == null ? "no value" : search.gapText(value[trial]);
    if (finalist) text = `${search.gapText(finalist.value, search.champion.value)} in the final`;
    if (search.breachOf(trial)) text = "breaks a requirement";
    if (cause[trial] != null)
      text = el("span.failure", statusText(search.causes[cause[trial]].status));
    return [
      el("span.muted", `${shortened(search.parameters[p].values[points[p][trial]], 20)}: `),
      text,
    ];
  };
  const hasBaseline = search.baseline != null && !Search.samePoint(search.baseline, search.winner);
  const row = ({ parameter: p, reverted, bestNeighbor, bestOther }) => [
    el("td.left", el("code", shortened(search.setting(p, search.winner[p]), 40))),
    ...(hasBaseline ? [search.baseline[p] === search.winner[p] ? "" : outcome(reverted, p)] : []),
    outcome(bestNeighbor, p),
    outcome(bestOther, p),
  ];
  return card(
    "section",
    `What each of the ${search.title}'s values is worth`,
    `Trials with another value, against the ${search.title}'s own trial. In the last column the other ` +
      "parameters may change too, and make up for some of the loss. Nothing here is modelled, but " +
      "trials are timed briefly and at different moments, so a few per cent may be noise.",
    plainTable(
      [
        el("th.left", search.title),
        ...(hasBaseline ? [`the ${search.baselineTitle}'s value, all else the same`] : []),
        "the next best value, all else the same",
        "the best config with another value",
      ],
      search.effects.map(row),
    ),
  );
}

function effectChart(search, { parameter: p, bands }, scale) {
  const isWinners = (band) => search.winner[p] >= band.first && search.winner[p] <= band.last;
  const marks = (read, style) => ({
    type: "line",
    showLine: false,
    data: bands.map(read),
    ...style,
  });
  const describe = (band) =>
    [
      `${shortened(search.parameters[p].name, 24)}=${shortened(search.bandText(p, band), 24)}`,
      `${countText(band.ran)} ran, ${countText(band.failed)} failed`,
      band.ran > 0 &&
        `best ${search.valueText(band.best)}, median ${search.valueText(band.median)}`,
      band.neighbor != null && `in the ${search.title}: ${search.valueText(band.neighbor)}`,
    ].filter(Boolean);
  return chart(`The effect of ${search.parameters[p].name}`, () => ({
    type: "bar",
    data: {
      labels: bands.map((band) => shortened(search.bandText(p, band), 14)),
      datasets: [
        marks((band) => band.neighbor, {
          pointStyle: "rectRot",
          radius: 4.5,
          backgroundColor: color("winner"),
          borderColor: color("card"),
        }),
        marks((band) => band.best, {
          radius: 4.5,
          borderColor: color("text"),
          backgroundColor: "transparent",
        }),
        marks((band) => band.median, {
          pointStyle: "line",
          radius: bands.length > 8 ? 4 : 10,
          borderWidth: 2,
          borderColor: color("text"),
        }),
        marks(
          (band) =>
            band.ran === 0 && band.failed > 0
              ? search.goal.maximize
                ? scale.min
                : scale.max
              : null,
          {
            pointStyle: "crossRot",
            radius: 5,
            borderWidth: 2,
            borderColor: color("failure"),
            clip: 8,
          },
        ),
        {
          data: bands.map((band) => (band.ran > 0 ? [band.lower, band.upper] : null)),
          maxBarThickness: 20,
          borderSkipped: false,
          backgroundColor: bands.map((band) => color(isWinners(band) ? "winner" : "other", 0.35)),
        },
      ],
    },
    options: {
      layout: { padding: { top: 6 } },
      scales: { x: { grid: { display: false } }, y: scale },
      interaction: { mode: "index", intersect: false },
      plugins: tooltip((_, b) => describe(bands[b])),
    },
  }));
}

function effectsCard(search) {
  const effects = search.effects.slice(0, MOST_EFFECT_CHARTS);
  const scale = goalAxis(
    search,
    effects.flatMap(({ bands }) =>
      bands.flatMap((band) => [band.best, band.lower, band.upper, band.neighbor]),
    ),
    "",
  );
  const left = search.effects.length - effects.length;
  return card(
    "section",
    "Each parameter's effect",
    [
      `For each value: ○ the best config, ▬ the median, a box around the middle half, `,
      el("span.winner", "◆"),
      ` the ${search.title} with only this value changed, and `,
      el("span.failure", "✕"),
      ` if all failed. ${search.direction}${scale.type === "linear" ? "" : " The scale is logarithmic."}`,
    ],
    el("p.caption", search.caveat),
    el(
      "div.multiples",
      effects.map((effect) =>
        el(
          "div",
          el(
            "h3",
            search.parameters[effect.parameter].name,
            " ",
            search.effects.length > 1 && el("small", percentText(effect.importance)),
          ),
          effectChart(search, effect, { ...scale }),
        ),
      ),
    ),
    left > 0 && el("p.caption", `Not drawn: ${counted(left, "parameter")} of less importance.`),
  );
}

/** `onPick` gets the filter that selects a cell's configs. */
function heatMap(search, down, across, onPick) {
  const { cause, points } = search.trials;
  const value = search.settledValues();
  const bandOf = ({ bands }) =>
    bands.flatMap((band, b) => Array(band.last - band.first + 1).fill(b));
  const [rowOf, columnOf] = [bandOf(down), bandOf(across)];
  const cells = down.bands.map(() => across.bands.map(() => ({ tried: 0, failed: 0, best: null })));
  for (let trial = 0; trial < search.count; ++trial) {
    const cell =
      cells[rowOf[points[down.parameter][trial]]][columnOf[points[across.parameter][trial]]];
    ++cell.tried;
    if (cause[trial] != null) ++cell.failed;
    if (value[trial] != null && (cell.best == null || search.isBetter(value[trial], cell.best)))
      cell.best = value[trial];
  }
  // Colours follow the share of the best result, since among poor configs the order matters little.
  const merit = (best) =>
    search.goal.hasRatios ? 1 / search.factor(best) : search.goal.maximize ? best : -best;
  const [low, high] = extent(cells.flat().map(({ best }) => (best == null ? null : merit(best))));
  const span = Math.max(high - low, search.goal.hasRatios ? 0.1 : Number.MIN_VALUE);

  const isDense = across.bands.length > 8;
  const term = ({ parameter: p, bands }, b) =>
    `${search.parameters[p].name}=${search.bandText(p, bands[b])}`;
  const draw = ({ tried, failed, best }, row, column) => {
    if (tried === 0) return el("td");
    const cell =
      best == null
        ? el("td.failure", "✕")
        : heatStyle(
            el(
              "td",
              search.goal.hasRatios
                ? factorText(search.factor(best)).slice(0, isDense ? -1 : undefined)
                : numberText(best, 3),
            ),
            1 - (high - merit(best)) / span,
          );
    cell.classList.toggle(
      "is-winner",
      row === rowOf[search.winner[down.parameter]] &&
        column === columnOf[search.winner[across.parameter]],
    );
    const filter = `${term(down, row)}, ${term(across, column)}`;
    cell.onclick = () => onPick(filter);
    cell.onkeydown = (event) => event.key === "Enter" && onPick(filter);
    return withAttributes(cell, {
      tabindex: 0,
      title: `${filter}\n${countText(tried)} tried, ${countText(failed)} failed${best == null ? "" : `; best ${search.valueText(best)}`}`,
    });
  };
  const heading = (effect, band, scope) =>
    withAttributes(el("th", shortened(search.bandText(effect.parameter, band), 16)), { scope });
  return el(
    `table.heat.${isDense ? "dense" : ""}`,
    el(
      "tr",
      el("th"),
      withAttributes(el("th", search.parameters[across.parameter].name), {
        colspan: across.bands.length,
      }),
    ),
    el(
      "tr",
      el("th", shortened(search.parameters[down.parameter].name, 16)),
      across.bands.map((band) => heading(across, band, "col")),
    ),
    cells.map((row, r) =>
      el(
        "tr",
        heading(down, down.bands[r], "row"),
        row.map((cell, c) => draw(cell, r, c)),
      ),
    ),
  );
}

function heatCard(search, onPick) {
  const names = search.effects.map((effect) => search.parameters[effect.parameter].name);
  const chosen = search.effects[0].bands.length > search.effects[1].bands.length ? [1, 0] : [0, 1];
  const body = el("div.scroll");
  const show = () =>
    fill(body, heatMap(search, search.effects[chosen[0]], search.effects[chosen[1]], onPick));
  const choose = (label, side) => [
    label,
    menu(label, names, chosen[side], (index) => {
      chosen[side] = index;
      show();
    }),
  ];
  show();
  return card(
    "section.half",
    "The two that matter most",
    `The best config with each pair of values${search.goal.hasRatios ? `, as how many times worse it is than the ${search.title}` : ""}. ` +
      (search.fromFinal && search.goal.hasRatios ? "For finalists that is as in the final. " : "") +
      `A blank ${search.whole ? "is not in the space" : "was not tried"}; in ✕ all failed${search.trials.breach ? " or cannot win" : ""}. Click a cell to list its configs.`,
    el("div.controls", choose("Rows", 0), choose("Columns", 1)),
    body,
  );
}

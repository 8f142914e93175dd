// The whole page: what searches there are, how their winners compare, and one search in detail.

const MOST_FOOTNOTES = 5;

function winnerLetter(index) {
  return index == null ? "" : String.fromCharCode(65 + index);
}

function searchesCard(searches, crossing, onChoose) {
  const gain = ({ champion, yardstick, goal }, s) =>
    goal.unit === "speedup"
      ? champion?.value
      : searches[s].factor(yardstick?.value, champion?.value ?? null);
  const winner = (search, s) =>
    search.champion
      ? [el("strong", winnerLetter(crossing[s].own)), " ", search.configText(search.winner)]
      : el("span.muted", search.running ? "none yet" : "none");
  const column = (title, key, show, style) => ({
    title,
    style,
    key: (s) => key(searches[s], s),
    show: (s) => show(searches[s], s),
  });
  const isTime = searches.every(({ goal }) => goal.unit === "time");
  const columns = [
    column(
      "search",
      (_, s) => s,
      (search, s) => button(search.shortLabel, () => onChoose(s)),
      "wrap",
    ),
    column(
      searches.every((search) => search.fromFinal) ? "winner" : "winner or leader",
      (_, s) => crossing[s].own,
      winner,
      "wrap",
    ),
    column(
      isTime ? "time" : "objective",
      (search) => search.champion?.value,
      (search) => search.valueText(search.champion?.value),
    ),
    column(isTime ? "speed-up" : "gain", gain, (search, s) => factorText(gain(search, s))),
    column(
      "configs",
      (search) => search.count,
      (search) => countText(search.count),
    ),
    column(
      "failed",
      (search) => search.failed,
      (search) => countText(search.failed),
    ),
  ];
  return card(
    "section",
    `${countText(searches.length)} searches`,
    "Click one to see it below.",
    new PagedTable(columns, range(searches.length), { isWinner: () => false, pageSize: 12 })
      .element,
  );
}

function crossingCard(searches, crossing) {
  const share = (s, c) => {
    const factor = searches[s].factor(crossing[s].cells[c]?.value);
    return factor && 1 / factor;
  };
  const isAhead = (s, c) => share(s, c) >= 1.005;
  const whyAhead = (s, c) => {
    if (searches[s].inCover) return "it is not among the few configs chosen there";
    return crossing[s].cells[c].inFinal
      ? "it was ahead in the final too, but not clearly, or it may not win there"
      : "that is by one brief trial, which no final confirmed";
  };
  const cell = (s, c) => {
    const [search, trial] = [searches[s], crossing[s].cells[c]];
    if (trial == null) return el("span.muted", "not tried");
    if (trial.cause != null)
      return el("span.failure", statusText(search.causes[trial.cause].status));
    if (trial.breach) return el("span.muted", "breaks a requirement");
    if (share(s, c) == null) return search.valueText(trial.value);
    return withAttributes(
      heatStyle(
        el(
          `span.share.${crossing[s].own === c ? "own" : ""}`,
          percentText(share(s, c)) + (isAhead(s, c) ? "*" : ""),
        ),
        share(s, c),
      ),
      { title: search.valueText(trial.value) },
    );
  };
  const configs = range(crossing[0].cells.length);
  const columns = [
    { title: "run in", style: "wrap", key: (s) => s, show: (s) => searches[s].shortLabel },
    ...configs.map((c) => ({
      title: winnerLetter(c),
      key: (s) => share(s, c),
      show: (s) => cell(s, c),
    })),
  ];

  const decided = range(searches.length).filter((s) => searches[s].champion);
  const worst = configs.map((c) => extent(decided.map((s) => share(s, c) ?? 0))[0]);
  const safest = worst.indexOf(Math.max(...worst));
  let advice = "No winner is known to run in all of them.";
  if (configs.length === 1) {
    advice = "One config is the best wherever any ran.";
  } else if (worst[safest] > 0) {
    advice = `Of those that ran in all, ${winnerLetter(safest)} is the safest: it reaches at least ${percentText(worst[safest])}.`;
  }
  const ahead = decided.flatMap((s) => configs.filter((c) => isAhead(s, c)).map((c) => [s, c]));
  const footnote = ([s, c]) =>
    el(
      "p.caption",
      `* In ${searches[s].shortLabel}, ${winnerLetter(c)} measured ` +
        `${searches[s].gapText(crossing[s].cells[c].value)} than the ${searches[s].title}: ${whyAhead(s, c)}.`,
    );
  return card(
    "section",
    "How each winner does elsewhere",
    "Each column is a winner from the table above, as a share of the performance of the row's own winner (outlined): " +
      "at 50% it is half as good. Finalists count as in the final, and others by their trials. " +
      `${advice}${decided.some((s) => crossing[s].own == null) ? " Only the 26 commonest winners are shown." : ""}`,
    new PagedTable(columns, range(searches.length), { isWinner: () => false, pageSize: 12 })
      .element,
    ahead.slice(0, MOST_FOOTNOTES).map(footnote),
    ahead.length > MOST_FOOTNOTES &&
      el("p.caption", `* Likewise in ${counted(ahead.length - MOST_FOOTNOTES, "other cell")}.`),
  );
}

function coverCard({ label, scores }) {
  const share = (value) => heatStyle(el("span.share", percentText(value, 1)), value);
  return card(
    "section",
    `A few configs for all workloads: ${label}`,
    "What so many configs give between them, as a share of the performance of each workload's own best config.",
    plainTable(
      ["configs", "on average", "on the worst workload"],
      scores.map(({ configs, mean, worst }) => [countText(configs), share(mean), share(worst)]),
    ),
  );
}

function searchCards(search, heading) {
  const trials = search.count > 0 && trialsCard(search);
  const hasField = search.champion != null && search.spread.count > 1;
  const hasEffects = hasField && search.effects.length > 0;
  const hasPairs = hasField && search.effects.length > 1;
  return [
    summaryCard(search, heading),
    search.champion && samplesCard(search),
    search.champion && search.workloads.length > 1 && workloadsCard(search),
    hasField && [progressCard(search), spreadCard(search)],
    tradeOffCard(search),
    hasPairs && [importanceCard(search), heatCard(search, trials.filterBy), choicesCard(search)],
    hasEffects && effectsCard(search),
    search.failed > 0 && failuresCard(search),
    trials,
  ];
}

function showReport(data) {
  for (const { facts, notes } of data.sources) {
    document
      .querySelector("header")
      .append(el("p.facts", facts.join(" · ")), ...notes.map((note) => el("p.note", note)));
  }
  const searches = data.searches.map((search) => new Search(search));
  // A workload that all have is left out of the tables.
  const common = `${searches[0]?.workloads[0].label} on `;
  const isCommon = searches.every(({ label }) => label.startsWith(common));
  for (const search of searches)
    search.shortLabel = search.label.slice(isCommon ? common.length : 0);
  const main = document.querySelector("main");
  const detail = el("div.cards");
  const several = searches.length > 1;
  // The address names the search, so that a link to the page can too.
  const choose = (s) => {
    location.hash = `search-${s + 1}`;
    detail.scrollIntoView();
  };
  const show = () => {
    const asked = Number(location.hash.match(/^#search-(\d+)$/)?.[1]) - 1;
    const s =
      asked in searches
        ? asked
        : Math.max(
            0,
            searches.findIndex((search) => search.champion),
          );
    const heading = el(
      "h2",
      several
        ? menu(
            "Search",
            searches.map((search) => search.label),
            s,
            choose,
          )
        : searches[s]?.label,
    );
    fill(
      detail,
      searches.length > 0
        ? searchCards(searches[s], heading)
        : el("section", "There is no search yet."),
    );
    drawCharts(detail);
  };
  fill(
    main,
    several && searchesCard(searches, data.crossing, choose),
    data.covers.map(coverCard),
    several && data.crossing[0].cells.length > 0 && crossingCard(searches, data.crossing),
    detail,
  );
  show();
  addEventListener("hashchange", show);
  matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", () =>
    drawCharts(main),
  );
}

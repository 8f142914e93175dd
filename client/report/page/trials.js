// The trials one by one, and those that failed by their cause.

function failuresCard(search) {
  const group = ({ cause, count, example, message, traits, othersWithTraits }) => {
    const { status, line } = search.causes[cause];
    const config = search.configText(search.pointOf(example));
    const reach =
      othersWithTraits === 0
        ? "every config tried with that fails so"
        : `so ${othersWithTraits === 1 ? "does" : "do"} ${counted(othersWithTraits, "other config")}`;
    return el(
      "div.cause",
      el(
        "p",
        el("strong.failure", `${countText(count)} × ${statusText(status)}`),
        " ",
        traits.length > 0 && `All have ${traits.join(" and ")}; ${reach}.`,
      ),
      line && el("p", el("code", line)),
      message.trim() === line.trim()
        ? el("p.caption", `${count > 1 ? "Such as" : "With"} ${config}`)
        : el("details", el("summary", `The whole message, with ${config}`), el("pre", message)),
    );
  };
  const left = search.failed - search.failures.reduce((sum, { count }) => sum + count, 0);
  return card(
    "section",
    "Failures",
    `${countText(search.failed)} of ${counted(search.count, "config")} failed. Messages that differ only in numbers count as one cause.`,
    search.failures.map(group),
    left > 0 &&
      el("p.caption", `${countText(left)} more have rarer causes, which the table below gives.`),
  );
}

function trialColumns(search) {
  const { value, points, metrics, noise, samples, cause } = search.trials;
  const numbers = (title, column, text) => ({
    title,
    key: (t) => column[t],
    show: (t) => text(column[t]),
  });
  const parameters = search.varying.length > 0 ? search.varying : range(points.length);
  const failure = (t) => search.causes[cause[t]];
  const failureText = (t) =>
    withAttributes(
      el(
        "span.failure",
        statusText(failure(t).status),
        " ",
        el("span.muted", shortened(failure(t).line, 60)),
      ),
      { title: failure(t).line },
    );
  return [
    { title: "trial", key: (t) => t, show: (t) => countText(t + 1) },
    {
      title: search.goalTitle,
      key: (t) => value[t],
      show: (t) =>
        search.goal.unit === "time"
          ? el(search.breachOf(t) ? "span.muted" : "span", timeText(search.times[t]))
          : search.valueText(value[t]),
    },
    search.goal.hasRatios &&
      numbers(`÷ ${search.title}`, value, (each) =>
        factorText(each && each / search.winnersTrialValue),
      ),
    search.goal.unit !== "time" &&
      numbers(search.workloads.length > 1 ? "mean time" : "time", search.times, timeText),
    ...parameters.map((p) =>
      numbers(search.parameters[p].name, points[p], (index) =>
        shortened(search.parameters[p].values[index], 60),
      ),
    ),
    numbers("noise", noise, (share) => (share == null ? "" : `±${percentText(share, 1)}`)),
    numbers("samples", samples, (count) => (count > 0 ? countText(count) : "")),
    ...search.metricNames
      .map((name, m) => name !== search.goal.name && numbers(name, metrics[m], numberText))
      .filter(Boolean)
      .sort((a, b) => a.title.localeCompare(b.title)),
    search.trials.breach && {
      title: "why it cannot win",
      style: "left",
      key: (t) => search.breachOf(t) || null,
      show: (t) => search.breachOf(t),
    },
    search.failed > 0 && {
      title: "failure",
      style: "left",
      key: (t) => failure(t) && failure(t).status + failure(t).line,
      show: (t) => failure(t) && failureText(t),
    },
  ].filter(Boolean);
}

/** A test of trials for one term of the filter: "tile=4", "tile=4…16", "ok", or part of a failure. */
function termTest(search, term) {
  const { points, cause } = search.trials;
  const [, name, wanted] = term.match(/^([^=]*?)\s*=\s*(.*)$/s) ?? [];
  const p = search.parameters.findIndex((parameter) => parameter.name === name);
  if (p >= 0) {
    const values = search.parameters[p].values;
    const ends = (values.includes(wanted) ? [wanted] : wanted.split(/…|\.\./)).map((end) =>
      values.indexOf(end),
    );
    return (t) => ends[0] >= 0 && points[p][t] >= ends[0] && points[p][t] <= ends.at(-1);
  }
  if (term === "ok" || term === "failed") return (t) => (cause[t] == null) === (term === "ok");
  const matches = search.causes.map(({ status, line }) =>
    `${status} ${statusText(status)} ${line}`.toLowerCase().includes(term.toLowerCase()),
  );
  return (t) => matches[cause[t]];
}

/** The card has a method `filterBy(text)`. */
function trialsCard(search) {
  const columns = trialColumns(search);
  const table = new PagedTable(columns, range(search.count), {
    sortedBy: columns[1],
    descending: search.goal.maximize,
    isWinner: (t) => search.isAt(t, search.winner),
  });
  const example = search.varying.length > 0 ? `${search.setting(search.varying[0], 0)}, ` : "";
  const input = withAttributes(el("input"), {
    type: "search",
    "aria-label": "Filter",
    placeholder: `Filter, as in: ${example}failed`,
  });
  input.oninput = () => {
    // A comma inside a value, as in T=pair<int,int>, is followed by no further NAME=.
    const terms = input.value
      .split(/,\s+|,(?=\w+=)|\s+(?=\w+=)|,$/)
      .map((term) => term.trim())
      .filter(Boolean);
    const tests = terms.map((term) => termTest(search, term));
    table.setRows(range(search.count).filter((t) => tests.every((test) => test(t))));
  };
  const section = card(
    "section",
    "All trials",
    "Click a heading to sort. Noise is half the confidence interval." +
      (search.fromFinal
        ? " These are the search's times, so they differ a little from the final's."
        : ""),
    el("div.controls", input),
    table.element,
  );
  section.filterBy = (text) => {
    input.value = text;
    input.oninput();
    section.scrollIntoView();
  };
  return section;
}

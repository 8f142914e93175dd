// One search, as page_data.cc writes it, with the questions that every section asks of it.
// A trial is its index in the columns of `trials`; a point is an index for each parameter.
class Search {
  constructor(data) {
    Object.assign(this, data);
    this.count = this.trials.value.length;
    this.failed = this.trials.cause.filter((cause) => cause != null).length;
    this.times = this.trials.time ?? this.trials.value;
    this.title = this.fromFinal ? "winner" : "leader";
    this.baselineTitle = this.impliedBaseline ? "first config" : "baseline";
    this.goalTitle = this.goal.unit === "time" ? "time" : this.goal.name;
    this.qualification = this.trials.breach ? "meet the requirements" : "ran";
    this.varying = range(this.parameters.length).filter(
      (p) => this.parameters[p].values.length > 1,
    );
    this.champion = this.contenderAt(this.winner);
    this.yardstick = this.contenderAt(this.baseline);
  }

  static samePoint(a, b) {
    return a != null && b != null && a.every((index, p) => index === b[p]);
  }

  contenderAt(point) {
    return this.contenders.find(
      (each) => each.value != null && Search.samePoint(each.point, point),
    );
  }

  pointOf(trial) {
    return this.trials.points.map((column) => column[trial]);
  }

  isAt(trial, point) {
    return point != null && this.trials.points.every((column, p) => column[trial] === point[p]);
  }

  /** How the trial broke a requirement, or "". */
  breachOf(trial) {
    return this.trials.breach?.[trial] ?? "";
  }

  /** The trials that have a value for the goal. */
  ran() {
    return range(this.count).filter((trial) => this.trials.value[trial] != null);
  }

  /** The trials' values, but with each finalist as far from the winner as it was in the final. */
  settledValues() {
    const values = [...this.trials.value];
    if (!this.fromFinal || !this.goal.hasRatios) return values;
    for (const { point, value } of this.contenders) {
      const trial = values.findIndex((_, each) => this.isAt(each, point));
      if (value != null && values[trial] != null) {
        values[trial] = (this.winnersTrialValue * value) / this.champion.value;
      }
    }
    return values;
  }

  setting(p, index) {
    return `${this.parameters[p].name}=${this.parameters[p].values[index]}`;
  }

  /** Without the parameters that have one value, or else those in which it agrees with `other`. */
  configText(point, other = null) {
    const shown = this.varying.filter((p) => other == null || point[p] !== other[p]);
    const names = shown.length > 0 ? shown : range(point.length);
    return names.map((p) => this.setting(p, point[p])).join(", ");
  }

  /** As lines of a tooltip. */
  configLines(point) {
    const settings = this.varying.map((p) => shortened(this.setting(p, point[p]), 40));
    return range(Math.ceil(settings.length / 3)).map((i) =>
      settings.slice(3 * i, 3 * i + 3).join(", "),
    );
  }

  bandText(p, band) {
    const values = this.parameters[p].values;
    return band.first === band.last
      ? values[band.first]
      : `${values[band.first]}…${values[band.last]}`;
  }

  valueText(value, forAxis = false) {
    if (this.goal.unit === "time") return timeText(value, forAxis);
    if (this.goal.unit === "other") return numberText(value, forAxis ? 5 : 4);
    return forAxis ? `${numberText(value)}×` : factorText(value);
  }

  isBetter(a, b) {
    return this.goal.maximize ? a > b : a < b;
  }

  /** How many times worse `value` is than `other`; null if that has no meaning. */
  factor(value, other = this.winnersTrialValue) {
    if (value == null || other == null || !this.goal.hasRatios) return null;
    return this.goal.maximize ? other / value : value / other;
  }

  /** "3.1% slower", "2.40× worse". */
  gapText(value, other = this.winnersTrialValue) {
    if (value === other) return "the same";
    const words =
      this.goal.unit !== "other" && this.goal.followsTime
        ? ["faster", "slower"]
        : ["better", "worse"];
    const word = words[this.isBetter(value, other) ? 0 : 1];
    if (!this.goal.hasRatios) return `${word} by ${numberText(Math.abs(value - other))}`;
    const factor = Math.max(value / other, other / value);
    return `${factor >= 1.5 ? factorText(factor) : percentText(factor - 1, factor < 1.1 ? 1 : 0)} ${word}`;
  }

  get direction() {
    return `${this.goal.maximize ? "Higher" : "Lower"} is better.`;
  }
}

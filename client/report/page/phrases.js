// Quantities as people read them. Each gives "" for one that is not known.

function numberText(number, digits = 4) {
  if (number == null) return "";
  const size = Math.abs(number);
  if (size >= 1e12 || (size < 1e-4 && size > 0)) return number.toExponential(digits - 1);
  return size >= 1000 ? countText(Math.round(number)) : String(Number(number.toPrecision(digits)));
}

function countText(count) {
  return count.toLocaleString("en");
}

function counted(count, noun) {
  return `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** With four digits, or for an axis with no more than it needs. */
function timeText(ms, forAxis = false) {
  if (ms == null) return "";
  if (ms === 0) return "0";
  const [size, unit] =
    ms >= 1000 ? [ms / 1000, "s"] : ms >= 0.9995 ? [ms, "ms"] : [ms * 1000, "µs"];
  return `${forAxis || size >= 1000 ? numberText(size, 5) : size.toPrecision(4)} ${unit}`;
}

/** @returns {[string, number]} The unit that suits a duration, and how many seconds it has. */
function unitFor(seconds) {
  return seconds >= 3 * 3600 ? ["h", 3600] : seconds >= 180 ? ["min", 60] : ["s", 1];
}

function factorText(factor) {
  if (factor == null) return "";
  return `${factor >= 100 ? numberText(factor, 3) : factor.toFixed(factor >= 10 ? 1 : 2)}×`;
}

function percentText(share, decimals = 0) {
  return share == null ? "" : `${(share * 100).toFixed(decimals)}%`;
}

function statusText(status) {
  return status.replaceAll("_", " ");
}

function capitalized(text) {
  return text[0].toUpperCase() + text.slice(1);
}

function shortened(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

// What all charts share: the colours of page.css, axes, and marks that Chart.js lacks.

function color(name, opacity = 1) {
  const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  return (
    hex +
    Math.round(opacity * 255)
      .toString(16)
      .padStart(2, "0")
  );
}

/** A place for a chart. It is drawn by drawCharts, from what `configure` gives at that time. */
function chart(description, configure, height = null) {
  const canvas = withAttributes(el("canvas"), { role: "img", "aria-label": description });
  const frame = Object.assign(el("div.chart", canvas), { configure });
  if (height != null) frame.style.height = `${height}px`;
  return frame;
}

/** Draws, or draws again, the charts in `root` and `root` itself, and frees those that are gone. */
function drawCharts(root) {
  Object.assign(Chart.defaults, {
    animation: false,
    maintainAspectRatio: false,
    color: color("muted"),
    borderColor: color("line"),
  });
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.font.size = 11;
  Chart.defaults.plugins.legend.display = false;
  Chart.defaults.plugins.tooltip.displayColors = false;
  for (const old of Object.values(Chart.instances)) {
    if (!old.canvas.isConnected || root.contains(old.canvas)) old.destroy();
  }
  for (const canvas of root.querySelectorAll("canvas"))
    new Chart(canvas, canvas.parentNode.configure());
}

// Chart.js labels a logarithmic axis at every whole multiple, which is too dense to read.
function logarithmicTicks(scale) {
  const decades = Math.log10(scale.max / scale.min);
  const steps = decades > 3 ? [1] : decades > 1.3 ? [1, 2, 5] : [1, 1.5, 2, 3, 5, 7];
  scale.ticks = [];
  for (let power = Math.floor(Math.log10(scale.min)); 10 ** power <= scale.max; ++power) {
    for (const step of steps) {
      const value = step * 10 ** power;
      if (value >= scale.min && value <= scale.max) scale.ticks.push({ value });
    }
  }
}

/** An axis from a little under `low` to a little over `high`, logarithmic if they are far apart. */
function axis(low, high, tickText, title = "", mayBeLogarithmic = true) {
  const logarithmic = mayBeLogarithmic && low > 0 && high > 4 * low;
  const room = logarithmic
    ? (high / low) ** 0.05
    : (high - low) * 0.06 || Math.abs(high) * 0.02 || 1;
  return {
    type: logarithmic ? "logarithmic" : "linear",
    min: logarithmic ? low / room : low >= 0 ? Math.max(0, low - room) : low - room,
    max: logarithmic ? high * room : high + room,
    afterBuildTicks: logarithmic ? logarithmicTicks : undefined,
    ticks: {
      callback: (value) => tickText(value),
      maxTicksLimit: 7,
      maxRotation: 0,
      includeBounds: false,
      autoSkipPadding: 14,
    },
    title: { display: title !== "", text: title + (logarithmic ? " (log scale)" : "") },
  };
}

/** It spans at least 5%, or configs that tie would look far apart. */
function goalAxis(search, values, title = search.goalTitle) {
  const [low, high] = extent(values);
  const room = Math.max(0, 0.05 * Math.abs(low) - (high - low)) / 2;
  return axis(low - room, high + room, (value) => search.valueText(value, true), title);
}

function extent(numbers) {
  let [low, high] = [Infinity, -Infinity];
  for (const number of numbers) {
    if (number != null) [low, high] = [Math.min(low, number), Math.max(high, number)];
  }
  return [low, high];
}

/** `lines` gets the point under the pointer, and gives the tooltip's text. */
function tooltip(lines, filter = (_item) => true) {
  return {
    tooltip: {
      filter: (item, place) => place === 0 && filter(item),
      callbacks: { title: () => "", label: (item) => lines(item.raw, item.dataIndex) },
    },
  };
}

/** A plugin that draws labelled lines across the chart, at values of the axis "x" or "y". */
function rules(axisName, marks) {
  return {
    id: "rules",
    afterDatasetsDraw({ ctx, chartArea: area, scales }) {
      ctx.save();
      ctx.font = `600 11px ${Chart.defaults.font.family}`;
      const write = (label, x, y) => {
        Object.assign(ctx, { strokeStyle: color("card"), lineWidth: 4, lineJoin: "round" });
        ctx.setLineDash([]);
        ctx.strokeText(label, x, y);
        ctx.fillText(label, x, y);
      };
      marks
        .filter((mark) => mark?.value != null)
        .forEach((mark, place) => {
          const at = scales[axisName].getPixelForValue(mark.value);
          Object.assign(ctx, {
            strokeStyle: color(mark.color),
            fillStyle: color(mark.color),
            lineWidth: 1,
          });
          ctx.setLineDash([4, 3]);
          ctx.beginPath();
          if (axisName === "x") {
            ctx.moveTo(at, area.top);
            ctx.lineTo(at, area.bottom);
            ctx.stroke();
            const toLeft = at + ctx.measureText(mark.label).width + 5 > area.right;
            ctx.textAlign = toLeft ? "right" : "left";
            write(mark.label, at + (toLeft ? -5 : 5), area.top + 10 + 13 * place);
          } else {
            ctx.moveTo(area.left, at);
            ctx.lineTo(area.right, at);
            ctx.stroke();
            ctx.textAlign = "right";
            write(mark.label, area.right - 4, at + (at < area.top + 16 ? 13 : -5));
          }
        });
      ctx.restore();
    },
  };
}

/** Viridis, which keeps its order in grey and for colour-blind readers. 1 is the best. */
function heatStyle(element, share) {
  const stops = [
    [68, 1, 84],
    [59, 82, 139],
    [33, 145, 140],
    [94, 201, 98],
    [253, 231, 37],
  ];
  const place = Math.min(Math.max(share, 0), 1) * (stops.length - 1);
  const below = Math.min(Math.floor(place), stops.length - 2);
  const mixed = stops[below].map(
    (part, i) => part + (stops[below + 1][i] - part) * (place - below),
  );
  element.style.background = `rgb(${mixed.map(Math.round).join()})`;
  element.style.color = share >= 0.45 ? "#000" : "#fff";
  return element;
}

#include "bench/search/chart.h"

#include <fmt/core.h>

#include <cmath>

namespace tunefleet::bench {
namespace {

constexpr double kLeft = 64;
constexpr double kRight = 740;
constexpr double kTop = 20;
constexpr double kBottom = 380;
constexpr double kFewestTrials = 5;
constexpr double kMostTrials = 200;
constexpr double kLowestScore = 0.4;

double X(double trials) {
  return std::lerp(kLeft, kRight,
                   std::log(trials / kFewestTrials) / std::log(kMostTrials / kFewestTrials));
}

double Y(double score) {
  return std::lerp(kBottom, kTop, (score - kLowestScore) / (1 - kLowestScore));
}

std::string Label(double x, double y, const char* anchor, const std::string& text) {
  return fmt::format("<text x='{:.0f}' y='{:.0f}' text-anchor='{}'>{}</text>\n", x, y, anchor,
                     text);
}

std::string Axes() {
  std::string grid;
  std::string labels;
  for (const int trials : {5, 10, 25, 50, 100, 200}) {
    grid += fmt::format("M{:.0f} {}V{}", X(trials), kTop, kBottom);
    labels += Label(X(trials), kBottom + 20, "middle", std::to_string(trials));
  }
  for (int tenths = 4; tenths <= 10; ++tenths) {
    const double score = tenths / 10.0;
    grid += fmt::format("M{} {:.0f}H{}", kLeft, Y(score), kRight);
    labels += Label(kLeft - 8, Y(score) + 5, "end", fmt::format("{:.1f}", score));
  }
  return fmt::format(
      "<path d='{}' stroke='#ddd' fill='none'/>\n{}{}<g transform='rotate(-90)'>{}</g>\n", grid,
      labels, Label((kLeft + kRight) / 2, kBottom + 42, "middle", "trials"),
      Label(-(kTop + kBottom) / 2, 20, "middle", "optimum / best time found"));
}

// The curve, and its entry in the legend at the height `legend_y`.
std::string Draw(const ChartLine& line, double legend_y) {
  constexpr double kLegendX = 440;
  std::string path;
  for (const auto& [count, score] : line.curve) {
    const auto trials = static_cast<double>(count);
    if (trials < kFewestTrials || trials > kMostTrials) continue;
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', X(trials), Y(score));
  }
  return fmt::format("<path d='{}M{} {}h28' stroke='{}' stroke-width='2.2' fill='none'{}/>\n{}",
                     path, kLegendX, legend_y, line.color,
                     line.dashed ? " stroke-dasharray='6 4'" : "",
                     Label(kLegendX + 36, legend_y + 5, "start", line.label));
}

}  // namespace

std::string DrawScores(const std::vector<ChartLine>& lines) {
  constexpr double kLegendStep = 20;
  std::string svg =
      "<svg xmlns='http://www.w3.org/2000/svg' width='760' height='435' viewBox='0 0 760 435' "
      "font-family='sans-serif' font-size='14' fill='#222'>\n"
      "<title>Search scores against the number of trials</title>\n"
      "<rect width='760' height='435' fill='white'/>\n" +
      Axes();
  double legend_y = kBottom - kLegendStep * static_cast<double>(lines.size());
  svg += fmt::format("<rect x='430' y='{}' width='305' height='{}' fill='white'/>\n", legend_y - 14,
                     kBottom - legend_y + 8);
  for (const ChartLine& line : lines) {
    svg += Draw(line, legend_y);
    legend_y += kLegendStep;
  }
  return svg + "</svg>\n";
}

}  // namespace tunefleet::bench

#include "bench/joint/models.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string>

#include "core/search/history.h"

// NOLINTNEXTLINE(readability-identifier-naming): tests/cases/shapes/tiled.c
extern "C" float tiled(int* out, int m, int n, int k, int units, int bm, int bn, int bk, int warps,
                       int stages, int split);

namespace tunefleet::bench {
namespace {

Parameter Integers(std::string name, const std::vector<std::int64_t>& values) {
  return {std::move(name), {values.begin(), values.end()}};
}

std::vector<int> NumbersOf(const Space& space, const Point& point) {
  std::vector<int> numbers;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    const Value& value = space.parameters()[axis].values[point[axis]];
    numbers.push_back(static_cast<int>(AsNumber(value).value_or(point[axis])));
  }
  return numbers;
}

// A factor from 1 to 1 + `spread` that no model of the parameters could foresee.
double Scatter(const Point& point, std::uint64_t salt, double spread) {
  return 1 + spread * Random(PointHash()(point) + Random(salt).Next()).Uniform();
}

std::optional<double> StencilMs(const std::vector<int>& config, double width, double height,
                                double radius) {
  constexpr double kUnits = 60;
  const double block_x = config[0];
  const double block_y = config[1];
  const double tile_x = config[2];
  const double tile_y = config[3];
  const double unroll = config[4];
  const int memory = config[5];
  const bool padded = config[6] != 0;
  const double columns = block_x * tile_x;
  const double rows = block_y * tile_y;
  const double halo = (columns + 2 * radius) * (rows + 2 * radius);
  if (memory == 1 && halo > 12000) return std::nullopt;

  const double warps = std::ceil(block_x * block_y / 32);
  const double registers = 20 + tile_x * tile_y * (2 + unroll);
  double resident = std::min({16.0, 48 / warps, 2048 / (warps * std::min(registers, 128.0))});
  if (memory == 1) resident = std::min(resident, 24000 / halo);
  const double blocks = std::ceil(width / columns) * std::ceil(height / rows);
  const double together = std::clamp(std::floor(resident), 1.0, std::ceil(blocks / kUnits));
  const double own_loads = (tile_x + 2 * radius) * (tile_y + 2 * radius) * warps;
  const double conflicts = !padded && config[0] * config[2] % 32 == 0 ? 1.5 : padded ? 1.08 : 1;
  const std::array loads = {own_loads * (1 + 8 / block_x), halo / 8 + own_loads * conflicts / 4,
                            own_loads * 1.25};
  const double arithmetic = std::pow(2 * radius + 1, 2) * tile_x * tile_y * warps / 8 *
                            (1 + 0.6 / unroll) * std::max(1.0, registers / 110);
  const double wave = together * (loads[memory] + arithmetic) * (1 + 6 / (together * warps)) + 150;
  return 0.004 + std::ceil(blocks / (kUnits * together)) * wave / 1e6;
}

}  // namespace

Problem Shapes() {
  const auto space = std::make_shared<const Space>(SpaceSpec{
      .parameters = {Integers("bm", {16, 32, 64, 128, 256}), Integers("bn", {32, 64, 128, 256}),
                     Integers("bk", {32, 64, 128, 256}), Integers("warps", {2, 4, 8}),
                     Integers("stages", {2, 3, 4, 5}), Integers("split", {1, 2, 4})},
      .constraints = {"2 * stages * bk * (bm + bn) <= 232448"}});
  Problem problem;
  for (const int m :
       {1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1024, 1536, 2048, 3072, 4096}) {
    problem.emplace_back(space, [space, m](const Point& point) {
      const std::vector<int> c = NumbersOf(*space, point);
      int out = 0;
      return tiled(&out, m, 4096, 4096, 132, c[0], c[1], c[2], c[3], c[4], c[5]);
    });
  }
  return problem;
}

Problem Stencils(std::size_t count) {
  constexpr std::array<std::int64_t, 6> kWidths = {384, 640, 1536, 1920, 4096, 7680};
  Random random(1);
  Problem problem;
  for (std::size_t index = 0; index < count; ++index) {
    const std::int64_t width = kWidths[index % kWidths.size()];
    const double height = std::round(std::exp2(6 + 6 * random.Uniform()));
    const double radius = 1 + static_cast<double>(random.Below(4));
    const auto space = std::make_shared<const Space>(
        SpaceSpec{.parameters = {Integers("block_x", {8, 16, 24, 32, 48, 64, 96, 128}),
                                 Integers("block_y", {1, 2, 4, 6, 8}),
                                 Integers("tile_x", {1, 2, 3, 4, 5}),
                                 Integers("tile_y", {1, 2, 3, 4, 6, 8}),
                                 Integers("unroll", {1, 2, 4}),
                                 {"memory", {"global", "shared", "texture"}},
                                 {"padded", {false, true}}},
                  .constraints = {"width % (block_x * tile_x) == 0"},
                  .constants = {Values{{"width", width}}}});
    problem.emplace_back(space, [=](const Point& point) -> std::optional<double> {
      const std::optional<double> ms =
          StencilMs(NumbersOf(*space, point), static_cast<double>(width), height, radius);
      if (!ms) return std::nullopt;
      return *ms * Scatter(point, 0, 0.06) * Scatter(point, index + 1, 0.02);
    });
  }
  return problem;
}

Problem Strangers(std::size_t count) {
  constexpr std::size_t kAxes = 5;
  SpaceSpec spec;
  for (std::size_t axis = 0; axis < kAxes; ++axis) {
    spec.parameters.push_back(Integers("p" + std::to_string(axis), {1, 2, 3, 4, 5, 6, 7}));
  }
  const auto space = std::make_shared<const Space>(spec);
  Random random(2);
  Problem problem;
  for (std::size_t index = 0; index < count; ++index) {
    std::array<double, kAxes> centers{};
    std::array<double, kAxes> slopes{};
    for (double& center : centers) center = 6 * random.Uniform();
    for (double& slope : slopes) slope = 0.3 * random.Uniform();
    problem.emplace_back(space, [=](const Point& point) {
      double ms = 1 + 0.15 * std::sin(point[index % kAxes] * point[(index + 2) % kAxes]);
      for (std::size_t axis = 0; axis < kAxes; ++axis) {
        ms *= 1 + slopes[axis] * std::abs(point[axis] - centers[axis]);
      }
      return ms * Scatter(point, index, 0.1);
    });
  }
  return problem;
}

}  // namespace tunefleet::bench

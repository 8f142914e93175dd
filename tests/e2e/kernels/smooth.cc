#include <algorithm>
#include <cstdint>

struct Point {
  float x, y, z;
};

namespace geometry {

void smooth(Point* __restrict out, const Point* in, std::int64_t count) noexcept {
  for (std::int64_t i = 1; i < count - 1; ++i) {
    out[i] = {std::max(in[i - 1].x, in[i + 1].x), in[i].y, in[i].z};
  }
}

}  // namespace geometry

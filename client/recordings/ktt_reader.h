#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "client/recordings/t4_reader.h"

namespace tunefleet::client {

// Makes a recording of KTT's own JSON, which holds what its T4 does under other names. Both calls
// throw Error.
class KttReader {
 public:
  void Add(const RecordJson& result);

  // `header` is all of the file but "Results".
  [[nodiscard]] Recording Finish(const RecordJson& header) &&;

 private:
  T4Reader t4_;
  std::size_t count_ = 0;
  std::string kernel_;    // As the program that ran KTT called it.
  std::string function_;  // Its entry point, if it has just one.
};

}  // namespace tunefleet::client

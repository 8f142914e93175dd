#pragma once

#include <string>
#include <utility>
#include <vector>

#include "client/recordings/record_fields.h"

namespace tunefleet::client {

// Makes a recording of a Kernel Tuner cache. `header` is all of the file but "cache", as far as it
// has been read. Both calls throw Error.
class CacheReader {
 public:
  void Add(const RecordJson& header, std::string key, RecordJson record);
  [[nodiscard]] Recording Finish(const RecordJson& header) &&;

 private:
  void TakeWaiting(const RecordJson& header);
  void DeclareParameters(const RecordJson& header);
  void AddRecord(const std::string& key, const RecordJson& record);

  ParameterTable table_;
  GrowingRecording growing_;
  std::vector<std::pair<std::string, RecordJson>> waiting_;
};

}  // namespace tunefleet::client

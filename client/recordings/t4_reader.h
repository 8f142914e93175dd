#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/recordings/record_fields.h"

namespace tunefleet::client {

// Makes recordings of a T4 file. Its time unit may stand after its results, so they are kept in
// that unit until the end. Both calls throw Error.
class T4Reader {
 public:
  void Add(const RecordJson& result);

  // `header` is all of the file but "results".
  [[nodiscard]] std::vector<Recording> Finish(const RecordJson& header) &&;

 private:
  struct Result {
    RecordedTrial trial;
    std::optional<double> unit_ms;       // If the result names one for all of its times.
    std::optional<double> time_unit_ms;  // If the measurement of its time names one.
    std::size_t place = 0;
    RecordJson own;
  };

  void ReadMeasurements(const RecordJson& measurements, const std::string& place, Result& result);
  std::size_t PlaceOf(const RecordJson& own);

  ParameterTable table_;
  RecordJson objectives_;
  std::string time_name_;  // As the measurements spell it.
  std::vector<Result> results_;
  std::map<std::string, std::size_t> place_indexes_;  // By their JSON text.
  std::vector<RecordJson> places_;
};

}  // namespace tunefleet::client

#include "platform/metrics/process_readings.h"

#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>

namespace tunefleet::metrics {
namespace {

const std::chrono::duration<double> kStartTime =
    std::chrono::system_clock::now().time_since_epoch();

double ResidentBytes() {
  double all_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

double OpenDescriptors() {
  std::error_code ignored;
  return static_cast<double>(
      std::distance(std::filesystem::directory_iterator("/proc/self/fd", ignored), {}));
}

double MostDescriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<double>(limit.rlim_cur);
}

}  // namespace

std::vector<Reading> ReadProcess() {
  return {
      {{"build_info", "Always 1; the label names the release.", {{"version", TUNEFLEET_VERSION}}},
       1},
      {{"process_start_time_seconds", "When it started, since the Unix epoch."},
       kStartTime.count()},
      {{"process_cpu_seconds_total", "CPU time that it has used."},
       static_cast<double>(std::clock()) / CLOCKS_PER_SEC},
      {{"process_resident_memory_bytes", "Its resident memory."}, ResidentBytes()},
      {{"process_open_fds", "File descriptors that it has open."}, OpenDescriptors()},
      {{"process_max_fds", "File descriptors that it may open."}, MostDescriptors()}};
}

}  // namespace tunefleet::metrics

#include "platform/system/open_files.h"

#include <sys/resource.h>

#include <algorithm>

namespace tunefleet {

void RaiseOpenFileLimit() {
  constexpr rlim_t kEnough = 65'536;
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= kEnough) return;
  files.rlim_cur = std::min(files.rlim_max, kEnough);
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace tunefleet

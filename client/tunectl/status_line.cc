#include "client/tunectl/status_line.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "platform/system/host.h"

namespace tunefleet::client {
namespace {

bool IsInBackground() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

}  // namespace

bool StatusLine::IsPossible() { return isatty(STDERR_FILENO) == 1 && GetEnv("TERM") != "dumb"; }

std::size_t StatusLine::Width() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  // A line that wraps cannot be cleared. The terminal's echo of Ctrl-C takes two more columns, and
  // some wrap as soon as the last one is written.
  constexpr std::size_t kSpareColumns = 3;
  return std::max<std::size_t>(size.ws_col > 0 ? size.ws_col : 80, kSpareColumns) - kSpareColumns;
}

void StatusLine::Draw(std::string_view text) {
  if (IsInBackground()) {
    shown_.clear();
  } else if (text != shown_) {
    shown_ = text;
    std::fflush(stdout);
    std::fputs(("\r" + shown_ + "\x1b[K").c_str(), stderr);
  }
}

void StatusLine::Clear() { Draw(""); }

}  // namespace tunefleet::client

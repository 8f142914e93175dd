#include "agent/worker/protocol/progress.h"

#include <sys/mman.h>
#include <unistd.h>

namespace tunefleet::agent {

Fd ProgressPage::MakeFile() {
  Fd file(memfd_create("tunefleet-progress", MFD_CLOEXEC));
  if (!file || ftruncate(file.get(), sizeof(Progress)) != 0) {
    throw SystemError("cannot make memory to share with a worker");
  }
  return file;
}

ProgressPage::ProgressPage(int fd) {
  void* page = mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (page == MAP_FAILED) throw SystemError("cannot map the memory shared with a worker");
  progress_ = static_cast<Progress*>(page);
}

ProgressPage::~ProgressPage() { munmap(progress_, sizeof(Progress)); }

}  // namespace tunefleet::agent

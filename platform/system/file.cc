#include "platform/system/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "platform/system/host.h"

namespace tunefleet {
namespace {

Error CannotRead(const std::filesystem::path& path, const std::string& cause) {
  return BadInput("cannot read " + path.string() + ": " + cause);
}

Error CannotRead(const std::filesystem::path& path, int error_number = errno) {
  return CannotRead(path, std::generic_category().message(error_number));
}

// Errors name `shown`, since a temporary name would mean nothing to the user.
void WriteAs(const std::filesystem::path& path, const std::filesystem::path& shown,
             std::string_view bytes, mode_t mode) {
  Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
  ssize_t written = file ? 0 : -1;
  while (written >= 0 && !bytes.empty()) {
    written = TEMP_FAILURE_RETRY(write(file.get(), bytes.data(), bytes.size()));
    if (written > 0) bytes.remove_prefix(written);
  }
  if (written < 0 || close(file.Release()) != 0)
    throw SystemError("cannot write " + shown.string());
}

}  // namespace

Fd OpenFile(const std::filesystem::path& path, int flags, mode_t mode) {
  Fd file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) throw SystemError("cannot open " + path.string());
  return file;
}

std::string ReadFile(const std::filesystem::path& path, std::size_t limit_bytes) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat facts{};
  if (!file || fstat(file.get(), &facts) != 0) throw CannotRead(path);
  const auto check_size = [&](std::size_t size) {
    if (size <= limit_bytes) return;
    throw CannotRead(path, "it is over the limit of " + std::to_string(limit_bytes) + " bytes");
  };
  std::string bytes;
  if (S_ISREG(facts.st_mode)) {
    check_size(facts.st_size);
    bytes.reserve(facts.st_size);
  }
  std::array<char, 65536> chunk;
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), chunk.data(), chunk.size()))) {
    if (count < 0) throw CannotRead(path);
    check_size(bytes.size() + count);
    bytes.append(chunk.data(), count);
  }
  return bytes;
}

void WriteFile(const std::filesystem::path& path, std::string_view bytes, mode_t mode) {
  WriteAs(path, path, bytes, mode);
}

void WriteFileAtomically(const std::filesystem::path& path, std::string_view bytes, mode_t mode) {
  const std::filesystem::path draft = path.parent_path() / (".draft-" + RandomId());
  try {
    WriteAs(draft, path, bytes, mode);
    if (rename(draft.c_str(), path.c_str()) != 0)
      throw SystemError("cannot write " + path.string());
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
}

void MakePrivateFolder(const std::filesystem::path& path) {
  const std::filesystem::path folder = path.has_filename() ? path : path.parent_path();
  std::error_code error;
  if (folder.has_parent_path()) std::filesystem::create_directories(folder.parent_path(), error);
  if (!error && mkdir(folder.c_str(), 0700) == 0) return;
  const int cause = error ? error.value() : errno;
  if (std::filesystem::is_directory(folder, error)) return;
  throw SystemError("cannot make the folder " + folder.string(), cause);
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));  // A FIFO must not block.
  struct stat facts{};
  if (!file || fstat(file.get(), &facts) != 0) throw CannotRead(path);
  if (!S_ISREG(facts.st_mode)) throw CannotRead(path, "it is not a regular file");
  if (facts.st_size == 0) return;
  void* data = mmap(nullptr, facts.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (data == MAP_FAILED) throw SystemError("cannot map " + path.string());
  text_ = {static_cast<const char*>(data), static_cast<std::size_t>(facts.st_size)};
}

MappedFile::~MappedFile() {
  if (!text_.empty()) munmap(const_cast<char*>(text_.data()), text_.size());
}

}  // namespace tunefleet

#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "client/formats/job_file.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"

namespace tunefleet {

// The message of the Error that `action` throws, or "accepted".
std::string RefusalOf(const auto& action) {
  try {
    (void)action();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), Error::Code::kInvalidArgument) << error.what();
    return error.what();
  }
  return "accepted";
}

// A user's folder.
class JobFiles : public testing::Test {
 protected:
  [[nodiscard]] std::filesystem::path PathOf(std::string_view name) const {
    return folder_.path() / name;
  }

  void Write(std::string_view name, std::string_view bytes) const {
    std::filesystem::create_directories(PathOf(name).parent_path());
    WriteFile(PathOf(name), bytes);
  }

  [[nodiscard]] client::JobFile Read(std::string_view text,
                                     std::string_view name = "job.yaml") const {
    Write(name, text);
    return client::ReadJobFile(PathOf(name));
  }

 private:
  TempDir folder_;
};

// A file of version 1, as np.save writes it.
inline std::string Npy(const std::string& descr, const std::string& shape, std::size_t data_bytes,
                       const std::string& fortran_order = "False") {
  constexpr std::size_t kDictBytes = 118;
  std::string dict = "{'descr': '" + descr + "', 'fortran_order': " + fortran_order +
                     ", 'shape': " + shape + ", }";
  dict.resize(kDictBytes - 1, ' ');
  return std::string("\x93NUMPY\x01\x00\x76\x00", 10) + dict + '\n' + std::string(data_bytes, '\1');
}

}  // namespace tunefleet

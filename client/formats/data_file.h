#pragma once

#include <filesystem>
#include <string>

#include "tunefleet/v1/job.pb.h"

// Both throw Error, worded to follow the file's name.
namespace tunefleet::formats {

// The size of a .npy or raw file, and the layout of a .npy. It reads only the header. An array in
// Fortran's order is refused unless `takes_column_major`, since a kernel would see it transposed.
[[nodiscard]] v1::DataFile DescribeDataFile(const std::filesystem::path& file,
                                            bool takes_column_major);

// The SHA-256 of a file of `size_bytes`, read a piece at a time.
[[nodiscard]] std::string DigestOfFile(const std::filesystem::path& file, std::int64_t size_bytes);

}  // namespace tunefleet::formats

#pragma once

// What tests of a backend do again and again.

#include <gmock/gmock.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "agent/compilers/compiler.h"

namespace tunefleet::agent {

template <typename Number>
constexpr NumberType TypeOf() {
  using Kind = NumberType::Kind;
  if (std::is_floating_point_v<Number>) return {Kind::kFloat, sizeof(Number)};
  return {std::is_signed_v<Number> ? Kind::kSigned : Kind::kUnsigned, sizeof(Number)};
}

template <typename Number>
Argument Scalar(Number number, NumberType type = TypeOf<Number>()) {
  const auto bytes = std::as_bytes(std::span(&number, 1));
  return {.name = "scalar", .type = type, .value = {bytes.begin(), bytes.end()}};
}

template <typename Number>
std::vector<Number> Download(const Argument& argument) {
  std::vector<Number> numbers(argument.bytes / sizeof(Number));
  argument.buffer->Read(argument.offset, std::as_writable_bytes(std::span(numbers)));
  return numbers;
}

inline Geometry Blocks(std::uint64_t blocks, std::uint64_t threads) {
  return {.grid = {blocks, 1, 1}, .block = {threads, 1, 1}};
}

// Matches a function that throws a DeviceError of this kind, with `text` in its message.
inline auto Fails(DeviceError::Kind kind, const std::string& text) {
  return testing::Throws<DeviceError>(
      testing::AllOf(testing::Property(&DeviceError::kind, kind),
                     testing::Property(&DeviceError::what, testing::HasSubstr(text))));
}
inline auto IsRefused(const std::string& text) { return Fails(DeviceError::Kind::kRefused, text); }

// Every test opens a context, which would compile the backend's own kernels again.
inline std::string CompileOnce(const Device& device, const std::string& source,
                               const std::string& entry) {
  static std::map<std::string, std::string> artifacts;
  std::string& artifact = artifacts[device.toolkit + device.architecture + source];
  if (artifact.empty()) artifact = CompileOwnKernel(device, source, entry);
  return artifact;
}

// A device's compiler and context. It keeps the buffers and programs that it makes.
class Workbench {
 public:
  Workbench(const Device& device, std::string language, const ContextOptions& options = {})
      : language_(std::move(language)),
        compiler_(OpenCompiler(device)),
        context_(OpenContext(device, {options.synchronize, CompileOnce})) {}

  [[nodiscard]] Context& context() { return *context_; }

  Compilation Compile(CompileRequest request) {
    request.language = language_;
    return compiler_->Compile(request);
  }

  // Throws, with the compiler's message, if the source does not compile.
  Program& Load(const CompileRequest& request) {
    const Compilation built = Compile(request);
    if (!built.ok) throw BadInput(built.log);
    return *programs_.emplace_back(context_->Load(built.artifact));
  }
  Program& Load(const std::string& source, const std::string& entry) {
    return Load({.source = source, .entries = {entry}});
  }

  // In the middle of a buffer, as between guard zones.
  template <typename Number>
  Argument Upload(const std::vector<Number>& numbers, NumberType type = TypeOf<Number>()) {
    const auto bytes = std::as_bytes(std::span(numbers));
    Buffer& buffer =
        *buffers_.emplace_back(context_->Allocate(bytes.size() + 2 * kBufferAlignment));
    buffer.Write(kBufferAlignment, bytes);
    return {Argument::Kind::kBuffer, "buffer", type, {}, &buffer, kBufferAlignment, bytes.size()};
  }

 private:
  std::string language_;
  std::unique_ptr<Compiler> compiler_;
  std::unique_ptr<Context> context_;
  std::deque<std::unique_ptr<Buffer>> buffers_;
  std::deque<std::unique_ptr<Program>> programs_;
};

inline std::unique_ptr<Launch> Prepare(Program& program, const Step& step) {
  return program.Prepare(std::span(&step, 1));
}

inline Milliseconds RunOnce(Program& program, const Step& step, const RunOptions& options = {}) {
  return Prepare(program, step)->Run(options);
}

}  // namespace tunefleet::agent

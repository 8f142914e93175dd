#include <algorithm>

#include "client/formats/code_sections.h"
#include "client/formats/source_files.h"

namespace tunefleet::formats {
namespace {

void ReadCommandLine(const Field& field, v1::CommandLine& line) {
  if (!field.is_list() && field.AsText().find(' ') != std::string::npos) {
    field.Refuse("no shell splits a command, so write it as a list: [make, -j4, \"N={n}\"]");
  }
  for (const Field& item : field.Items()) line.add_arguments(item.AsText());
}

// One command, or a list of them.
void ReadBuild(const Field& field, v1::Command& command) {
  const std::vector<Field> items = field.Items();
  if (items.empty()) return;
  if (std::ranges::none_of(items, &Field::is_list)) {
    return ReadCommandLine(field, *command.add_build());
  }
  for (const Field& item : items) ReadCommandLine(item, *command.add_build());
}

void ReadResult(const Field& section, v1::CommandResult& result) {
  if (section.is_scalar()) {
    const std::string word = section.AsWord();
    if (word == "nvbench" || word == "google_benchmark" || word == "json") {
      result.set_format(word);
    } else if (word != "stdout") {
      result.set_file(section.AsText());
    }
  } else {
    section.RequireSection("result");
    if (const auto field = section.Find("format")) result.set_format(field->AsWord());
    if (const auto field = section.Find("file")) result.set_file(field->AsText());
    if (const auto field = section.Find("benchmark")) result.set_benchmark(field->AsText());
  }
  while (result.file().starts_with("./")) result.mutable_file()->erase(0, 2);
}

}  // namespace

v1::Command ReadCommand(const Field& section, const JobFolder* folder) {
  section.RequireSection("command");
  v1::Command command;
  if (const auto field = section.Find("build")) ReadBuild(*field, command);
  if (const auto field = section.Find("run")) ReadCommandLine(*field, *command.mutable_run());
  if (const auto field = section.Find("result")) ReadResult(*field, *command.mutable_result());
  if (const auto field = section.Find("toolkit")) {
    const std::string word = field->AsWord();
    command.set_toolkit(word == "cuda" || word == "opencl" ? word : field->AsText());
  }
  std::vector<WrittenPath> paths;
  if (const auto field = section.Find("files")) {
    for (const Field& item : field->Items()) paths.push_back({item.AsText(), item});
  }
  if (folder != nullptr) GatherCommandFiles(paths, *folder, command);
  return command;
}

}  // namespace tunefleet::formats

#include <algorithm>

#include "client/formats/code_sections.h"
#include "client/formats/scalars.h"
#include "client/formats/sections.h"
#include "client/formats/source_files.h"
#include "core/language/language.h"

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
    if (word == "nvbench" || word == "google_benchmark" || word == "hyperfine" || word == "json") {
      result.set_format(word);
    } else if (word != "stdout") {
      result.set_file(section.AsText());
    }
  } else {
    section.RequireSection("result");
    if (const auto field = section.Find("format")) result.set_format(field->AsWord());
    if (const auto field = section.Find("file")) result.set_file(field->AsText());
    if (const auto field = section.Find("benchmark")) result.set_benchmark(field->AsText());
    if (const auto field = section.Find("time")) result.set_time(field->AsText());
    if (const auto field = section.Find("unit")) result.set_unit(field->AsWord());
  }
  result.set_file(WithoutDotSlash(result.file()));
}

// A file's name, or a map.
void ReadOutput(const Field& item, const v1::Job& job, v1::CommandOutput& output) {
  if (item.is_scalar()) return output.set_file(WithoutDotSlash(item.AsText()));
  item.RequireSection("output");
  output.set_file(WithoutDotSlash(item.Get("file").AsText()));
  if (const auto field = item.Find("type")) {
    output.set_type(field->AsWord() == "text" ? "text" : ReadTypeName(*field, job));
  }
  if (const auto field = item.Find("compare")) output.set_compare(field->AsEnum<v1::Compare>());
  if (const auto field = item.Find("rtol")) output.set_rtol(field->AsDouble());
  if (const auto field = item.Find("atol")) output.set_atol(field->AsDouble());
}

}  // namespace

v1::Command ReadCommand(const Field& section, const v1::Job& job, const JobFolder* folder) {
  section.RequireSection("command");
  v1::Command command;
  if (const auto field = section.Find("build")) ReadBuild(*field, command);
  if (const auto field = section.Find("run")) ReadCommandLine(*field, *command.mutable_run());
  if (const auto field = section.Find("result")) ReadResult(*field, *command.mutable_result());
  if (const auto field = section.Find("outputs")) {
    for (const Field& item : field->Items()) ReadOutput(item, job, *command.add_outputs());
  }
  if (const auto field = section.Find("toolkit")) {
    const std::string word = field->AsWord();
    command.set_toolkit(std::ranges::count(BackendNames(), word) > 0 ? word : field->AsText());
  }
  std::vector<WrittenPath> paths;
  if (const auto field = section.Find("files")) {
    for (const Field& item : field->Items()) paths.push_back({item.AsText(), item});
  }
  if (folder != nullptr) GatherCommandFiles(paths, *folder, command);
  return command;
}

}  // namespace tunefleet::formats

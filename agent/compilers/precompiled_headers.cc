#include "agent/compilers/precompiled_headers.h"

#include <algorithm>

#include "agent/compilers/search_path.h"
#include "agent/inputs/lines.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kMostOpeningsKept = 2;  // One with CUB or Eigen in it takes some 200 MB.

// Takes the next line of `text`, after any white space and comments.
std::string_view TakeLineOfCode(std::string_view& text) {
  const auto drop = [&](std::size_t count) { text.remove_prefix(std::min(count, text.size())); };
  while (true) {
    drop(text.find_first_not_of(" \t\r\n"));
    if (text.starts_with("/*")) {
      drop(std::min(text.find("*/", 2), text.size()) + 2);
      continue;
    }
    const std::string_view line = Trimmed(text.substr(0, text.find('\n')));
    drop(text.find('\n'));
    if (line.ends_with('\\')) return {};
    if (!line.starts_with("//")) return line;
  }
}

// The header of "#include <header>", with at most a comment after it.
std::string_view AngledHeader(std::string_view line) {
  if (!line.starts_with("#include")) return {};
  const std::string_view operand = Trimmed(TextAfter(line, "#include"));
  const std::string_view rest = Trimmed(TextAfter(operand, ">"));
  if (!operand.starts_with('<') || !Mentions(operand, ">") ||
      !(rest.empty() || rest.starts_with("//"))) {
    return {};
  }
  return operand.substr(1, operand.find('>') - 1);
}

bool IsOwnHeader(const CompileRequest& request, std::string_view header) {
  return Mentions(header, "..") || header.starts_with('/') ||
         std::ranges::any_of(HeaderSearchPath(request), [&](const std::filesystem::path& folder) {
           std::error_code missing;
           return std::filesystem::exists(request.folder / folder / header, missing);
         });
}

// Then any header may be one that the parameters are meant for.
bool NamesOtherHeaders(const std::string& option) {
  return option.starts_with("-I") || option.starts_with("-i") || Mentions(option, " -I") ||
         Mentions(option, "include");
}

}  // namespace

std::string Opening::IncludeLines() const {
  std::string lines;
  for (const std::string& header : headers) lines.append("#include <").append(header).append(">\n");
  return lines;
}

Opening ReadOpening(const CompileRequest& request) {
  Opening opening;
  if (std::ranges::any_of(request.options, NamesOtherHeaders)) return opening;
  std::string_view text = request.source;
  bool in_parameters = false;
  for (std::string_view line; !(line = TakeLineOfCode(text)).empty();) {
    if (line.starts_with("#line ")) {
      in_parameters = opening.headers.empty() && line.ends_with(" \"parameters\"");
    } else if (in_parameters) {
      if (!line.starts_with("#define ")) continue;
      const std::string_view definition = TextAfter(line, "#define ");
      opening.macros.emplace_back(definition.substr(0, definition.find(' ')));
    } else {
      const std::string_view header = AngledHeader(line);
      if (header.empty() || IsOwnHeader(request, header)) break;
      opening.headers.emplace_back(header);
    }
  }
  return opening;
}

Compilation PrecompiledHeaders::Compile(const CompileRequest& request, const Make& make,
                                        const Build& build) {
  const Opening opening = ReadOpening(request);
  if (opening.headers.empty()) return build(opening, {});
  Entry& entry = Use(request, opening);
  const bool is_used = entry.state == State::kCompiles || entry.state == State::kReady;
  if (is_used && StampsOf(entry.searches) != entry.stamps) entry.state = State::kNew;
  if (entry.state == State::kCompiles) {
    entry.state = State::kUnusable;  // Also if this throws.
    TempDir folder("tunefleet-precompiled");
    if (make(opening, folder.path())) {
      entry.state = State::kReady;
      entry.folder = std::move(folder);
    }
  }
  if (entry.state == State::kReady) {
    Compilation built = build(opening, entry.folder->path());
    if (built.ok) return built;
  }
  Compilation built = build(opening, {});
  if (built.ok) {
    entry.state = entry.state == State::kNew ? State::kCompiles : State::kUnusable;
    entry.folder.reset();
  }
  if (entry.state == State::kCompiles) {
    entry.searches = built.searches;
    entry.stamps = StampsOf(entry.searches);
  }
  return built;
}

PrecompiledHeaders::Entry& PrecompiledHeaders::Use(const CompileRequest& request,
                                                   const Opening& opening) {
  std::vector<std::string> key = {request.language, request.folder, request.file_name};
  for (const auto* words :
       {&request.include_dirs, &request.options, &opening.macros, &opening.headers}) {
    key.push_back(std::to_string(words->size()));
    key.insert(key.end(), words->begin(), words->end());
  }
  const auto known = std::ranges::find(entries_, key, &Entry::key);
  if (known == entries_.end()) {
    entries_.push_front({std::move(key)});
    if (entries_.size() > kMostOpeningsKept) entries_.pop_back();
  } else {
    entries_.splice(entries_.begin(), entries_, known);
  }
  return entries_.front();
}

}  // namespace tunefleet::agent

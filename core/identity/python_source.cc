#include "core/identity/python_source.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/identity/python_lines.h"

namespace tunefleet {
namespace {

using PythonNames = std::set<std::string_view>;

bool IsAnyOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

bool IsImport(const PythonLine& line) { return IsAnyOf(line.At(0), {"import", "from"}); }

// "a/b" for `a.b` and `.a.b`, and "../a" for `..a`. It moves `at` past the name.
std::filesystem::path TakeModulePath(const PythonLine& line, std::size_t& at) {
  std::filesystem::path path;
  for (const std::size_t first = at; line.At(at) == "."; ++at) {
    if (at > first) path /= "..";
  }
  while (at < line.tokens.size() && line.At(at) != "import") {
    path /= line.At(at++);
    if (line.At(at) != ".") break;
    ++at;
  }
  return path;
}

std::vector<std::string> PathsImportedBy(const PythonLine& line) {
  std::vector<std::string> paths;
  if (!IsImport(line)) return paths;
  const auto add = [&](const std::filesystem::path& module) {
    if (!module.empty())
      paths.insert(paths.end(), {module.string() + ".py", module / "__init__.py"});
  };
  std::size_t at = 1;
  const std::filesystem::path package = line.At(0) == "from" ? TakeModulePath(line, at) : "";
  add(package);
  for (; at < line.tokens.size(); ++at) {
    if (line.tokens[at].is_name && IsAnyOf(line.At(at - 1), {"import", ",", "("})) {
      std::size_t end = at;
      add(package / TakeModulePath(line, end));
    }
  }
  return paths;
}

// The names that a line gives a value, and those of which it may change a part.
struct PythonTargets {
  explicit PythonTargets(const PythonLine& line) {
    if (IsAnyOf(line.At(0), {"def", "class"})) {
      bound.insert(line.At(1));
    } else if (IsImport(line)) {
      AddImported(line);
    } else if (line.At(0) != "@") {
      AddAssigned(line);
    }
  }

  void AddImported(const PythonLine& line) {
    for (std::size_t at = 1; at < line.tokens.size(); ++at) {
      if (IsAnyOf(line.At(at - 1), {"import", ",", "(", "as"})) bound.insert(line.At(at));
    }
  }

  void AddAssigned(const PythonLine& line) {
    const bool is_block = IsAnyOf(line.At(0), {"if", "elif", "else", "try", "except", "finally",
                                               "for", "while", "with", "lambda"});
    std::vector<std::size_t> pending;
    bool is_annotation = false;
    int subscripts = 0;
    for (std::size_t at = 0; at < line.tokens.size(); ++at) {
      const auto& [text, depth, is_name] = line.tokens[at];
      subscripts += static_cast<int>(text == "[" && at > 0) - static_cast<int>(text == "]");
      if (is_name && subscripts <= 0 && !is_annotation && line.At(at - 1) != ".") {
        pending.push_back(at);
      }
      if (line.At(at - 1) == "as" || line.At(at + 1) == ":=") bound.insert(text);
      if (depth > 0) continue;
      if (text == ":") is_annotation = !is_block;
      if (text == "=" || (text == "in" && line.At(0) == "for")) {
        for (const std::size_t target : pending) {
          (IsAnyOf(line.At(target + 1), {".", "["}) ? changed : bound).insert(line.At(target));
        }
      }
      if (IsAnyOf(text, {"=", ";", "in"}) || (text == ":" && is_block)) pending.clear();
    }
    if (line.At(1) == ".") called_on = line.At(0);
    assigns = true;
  }

  PythonNames bound;
  PythonNames changed;
  std::string_view called_on;  // As in `table.append(1)`.
  bool assigns = false;        // Rather than define or import.
};

// A statement at the top of a module, with its decorators and all of its body.
struct PythonStatement {
  std::vector<const PythonLine*> lines{};
  PythonNames reads{};
  bool is_needed = false;
};

// The job has the parameters, so these and their lists of configs are left out.
bool IsAutotuneDecorator(const PythonLine& line) {
  const auto call = std::ranges::find(line.tokens, "(", &PythonToken::text);
  return line.At(0) == "@" && std::prev(call)->text == "autotune";
}

class ScannedModule {
 public:
  ScannedModule(std::string path, std::string import_name, std::string_view text)
      : path_(std::move(path)),
        import_name_(std::move(import_name)),
        text_(text),
        lines_(SplitPythonLines(text)) {
    bool after_decorator = false;
    for (const PythonLine& line : lines_) {
      if (IsAutotuneDecorator(line)) continue;
      const bool continues = after_decorator || !line.indent.empty() ||
                             IsAnyOf(line.At(0), {"elif", "else", "except", "finally"});
      if (!continues || statements_.empty()) statements_.emplace_back();
      statements_.back().lines.push_back(&line);
      after_decorator = line.At(0) == "@";
    }
    for (PythonStatement& statement : statements_) Scan(statement);
  }

  ScannedModule(const ScannedModule&) = delete;
  ScannedModule& operator=(const ScannedModule&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }

  // Marks all that these names rest on, and gives the statements that were not needed before.
  std::vector<const PythonStatement*> Require(const PythonNames& names) {
    std::vector<const PythonStatement*> added;
    std::vector<std::string_view> pending(names.begin(), names.end());
    pending.emplace_back("*");
    while (!pending.empty()) {
      auto writers = writers_.extract(pending.back());
      pending.pop_back();
      if (writers.empty()) continue;
      for (PythonStatement* statement : writers.mapped()) {
        if (std::exchange(statement->is_needed, true)) continue;
        added.push_back(statement);
        pending.insert(pending.end(), statement->reads.begin(), statement->reads.end());
      }
    }
    return added;
  }

  [[nodiscard]] PythonModule NeededPart() const {
    PythonModule module{.path = path_, .import_name = import_name_, .text = {}, .tokens = {}};
    const char* done = text_.data();
    for (const PythonStatement& statement : statements_) {
      if (!statement.is_needed) continue;
      for (const PythonLine* line : statement.lines) {
        module.text.append(std::count(done, line->text.data(), '\n'), '\n') += line->text;
        done = line->text.data() + line->text.size();
        module.tokens += line->indent;
        for (const PythonToken& token : line->tokens) module.tokens.append(token.text) += ' ';
        module.tokens += '\n';
      }
    }
    module.text += '\n';
    return module;
  }

 private:
  void Scan(PythonStatement& statement) {
    const PythonLine& first = *statement.lines.front();
    if (first.At(0) == "if" && first.At(1) == "__name__") return;
    if (first.At(0) == "from" && first.At(1) == "__future__") writers_["*"].push_back(&statement);
    const auto end = statement.lines.end();
    for (auto at = statement.lines.begin(); at != end;) {
      const PythonLine& line = **at++;
      AddTargets(line, statement);
      PythonNames locals;
      AddReads(line, statement.reads, locals);
      if (line.At(0) != "def") continue;
      PythonNames in_body;
      for (; at != end && (*at)->indent.size() > line.indent.size(); ++at) {
        locals.merge(PythonTargets(**at).bound);
        AddReads(**at, in_body, locals);
      }
      std::ranges::set_difference(in_body, locals,
                                  std::inserter(statement.reads, statement.reads.end()));
    }
  }

  void AddTargets(const PythonLine& line, PythonStatement& statement) {
    PythonTargets targets(line);
    if (targets.assigns) variables_.insert(targets.bound.begin(), targets.bound.end());
    if (variables_.contains(targets.called_on)) targets.changed.insert(targets.called_on);
    targets.bound.merge(targets.changed);
    for (const std::string_view name : targets.bound) writers_[name].push_back(&statement);
  }

  static void AddReads(const PythonLine& line, PythonNames& reads, PythonNames& parameters) {
    if (IsImport(line)) return;
    for (std::size_t at = 0; at < line.tokens.size(); ++at) {
      const auto& [text, depth, is_name] = line.tokens[at];
      if (!is_name || IsAnyOf(line.At(at - 1), {".", "def", "class"})) continue;
      const bool starts_item = depth > 0 && IsAnyOf(line.At(at - 1), {"(", ","});
      if (starts_item && depth == 1 && line.At(0) == "def") {
        parameters.insert(text);
      } else if (!starts_item || line.At(at + 1) != "=") {
        reads.insert(text);
      }
    }
  }

  std::string path_;
  std::string import_name_;
  std::string_view text_;
  std::vector<PythonLine> lines_;
  std::vector<PythonStatement> statements_;
  std::map<std::string_view, std::vector<PythonStatement*>> writers_;  // "*": for any name.
  PythonNames variables_;
};

class ModuleWalk {
 public:
  ModuleWalk(const std::string& source, FileFinder& files) : files_(files) {
    modules_.emplace_back(source, "", *files.Find(source));
  }

  // Whatever a needed statement imports, reads or takes as an attribute may be in another module.
  std::vector<PythonModule> From(std::string_view function) {
    std::vector<const PythonStatement*> added = modules_.front().Require({function});
    PythonNames wanted;
    for (std::size_t index = 0, idle = 0; idle <= modules_.size();) {
      PythonNames fresh;
      for (const PythonStatement* statement : added) Follow(*statement, modules_[index], fresh);
      wanted.merge(fresh);
      idle = added.empty() ? idle + 1 : 0;
      index = (index + 1) % modules_.size();
      added = modules_[index].Require(index == 0 ? PythonNames() : wanted);
    }
    std::vector<PythonModule> needed;
    needed.reserve(modules_.size());
    for (const ScannedModule& module : modules_) needed.push_back(module.NeededPart());
    return needed;
  }

 private:
  void Follow(const PythonStatement& statement, const ScannedModule& module, PythonNames& wanted) {
    wanted.insert(statement.reads.begin(), statement.reads.end());
    for (const PythonLine* line : statement.lines) {
      for (std::size_t at = 0; at < line->tokens.size(); ++at) {
        if (IsImport(*line) || line->At(at - 1) == ".") wanted.insert(line->At(at));
      }
      for (const std::string& name : PathsImportedBy(*line)) {
        if (!Add(name, module)) Add(name, modules_.front());
      }
    }
  }

  bool Add(const std::string& name, const ScannedModule& beside) {
    const std::string path =
        (std::filesystem::path(FolderOf(beside.path())) / name).lexically_normal();
    const std::string* const text = files_.Find(path);
    if (text == nullptr) return false;
    if (std::ranges::count(modules_, path, &ScannedModule::path) > 0) return true;
    if (modules_.size() == kMostModules) {
      throw BadInput("the kernel needs over 256 of the job's Python files", "kernel");
    }
    modules_.emplace_back(path, name, *text);
    return true;
  }

  static constexpr std::size_t kMostModules = 256;

  FileFinder& files_;
  std::deque<ScannedModule> modules_;
};

}  // namespace

std::vector<PythonModule> ModulesNeededBy(const std::string& function, const std::string& source,
                                          FileFinder& files) {
  return ModuleWalk(source, files).From(function);
}

std::vector<std::string> ImportedPaths(std::string_view text) {
  std::vector<std::string> paths;
  for (const PythonLine& line : SplitPythonLines(text)) {
    std::ranges::move(PathsImportedBy(line), std::back_inserter(paths));
  }
  return paths;
}

}  // namespace tunefleet

#include "client/starter/preprocessor.h"

#include <fmt/format.h>

#include <algorithm>

#include "client/formats/job_folder.h"
#include "client/formats/text_encoding.h"
#include "core/job/element_type.h"
#include "core/job/limits.h"
#include "core/job/macro_scan.h"
#include "platform/system/file.h"

namespace tunefleet::starter {
namespace {

constexpr std::size_t kMostExpandedTokens = 20'000'000;
constexpr std::size_t kMostNestedMacros = 200;

// It closes the braces that it opens, and no others.
bool IsWhole(TokenSpan tokens) {
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size() && depth >= 0; ++i) {
    depth += tokens[i] == "{" ? 1 : tokens[i] == "}" ? -1 : 0;
  }
  return depth == 0;
}

struct Preprocessor {
  struct Branch {
    Tokens condition = {};  // Without brackets.
    bool is_taken = false;
    bool one_was_taken = false;
    bool is_settable = false;  // A job may have it taken.
  };

  void Read(std::string_view text, const std::filesystem::path& folder) {
    Tokens pending;
    const auto flush = [&] {
      if (IsActive() || (IsWhole(pending) && MayBeActive())) Expand(pending, result.code);
      pending.clear();
    };
    for (const Tokens& line : TokenizeLines(text)) {
      if (At(line, 0) == "#") {
        flush();
        Obey(At(line, 1), Between(line, 2), folder);
      } else {
        pending.insert(pending.end(), line.begin(), line.end());
      }
    }
    flush();
  }

  [[nodiscard]] bool IsActive() const { return std::ranges::all_of(branches, &Branch::is_taken); }
  [[nodiscard]] bool MayBeActive() const {
    return std::ranges::all_of(branches, [](auto& one) { return one.is_taken || one.is_settable; });
  }
  [[nodiscard]] bool Lacks(std::string_view name) const {
    const Tokens wanted = {"!", "defined", std::string(name)};
    return std::ranges::count(branches, wanted, &Branch::condition) > 0;
  }

  void Obey(const std::string& directive, TokenSpan rest, const std::filesystem::path& folder) {
    if (directive.starts_with("if")) branches.emplace_back();
    if (IsAnyOf(directive, "if* el* endif") && !branches.empty()) {
      const Branch branch = branches.back();
      branches.pop_back();
      if (directive != "endif") branches.push_back(Choose(branch, directive, Copied(rest)));
    } else if (directive == "pragma" && MayBeActive() && Mentions(rest, "unroll omp acc loop")) {
      Tokens words;
      Expand(rest, words);
      for (std::size_t i = 0; i < words.size(); ++i) {
        if (At(words, i + 1) != "(") result.code.push_back('@' + words[i]);
      }
    } else if (IsActive() && directive == "define") {
      Macro macro = {.is_default = Lacks(At(rest, 0)) || Lacks(kKernelTunerMacro),
                     .is_under_kernel_tuner = Lacks(kKernelTunerMacro)};
      const std::size_t close = At(rest, 1) == "#(" ? Find(rest, ")") : 0;
      if (close > 0) std::erase(macro.parameters.emplace(Copied(Between(rest, 2, close))), ",");
      macro.body = Copied(Between(rest, close + 1));
      if (close == 0 && !macro.body.empty()) macro.number = ConstantOf(macro.body);
      result.macros[At(rest, 0)] = macro;
    } else if (IsActive() && directive == "undef") {
      result.macros.erase(At(rest, 0));
    } else if (IsActive() && directive == "include") {
      Include(fmt::format("{}", fmt::join(rest, "")), folder);
    }
  }

  Branch Choose(Branch branch, const std::string& directive, Tokens condition) {
    if (directive.ends_with("def")) condition.insert(condition.begin(), "defined");
    if (directive == "else") condition = branch.condition;
    if (directive == "else" || directive == "ifndef") condition.insert(condition.begin(), "!");
    const bool holds = directive == "else" || (MayBeActive() && Holds(condition, branch));
    std::erase_if(condition, [](const std::string& token) { return IsAnyOf(token, "( )"); });
    return {condition, holds && !branch.one_was_taken, holds || branch.one_was_taken,
            branch.is_settable};
  }

  bool Holds(TokenSpan condition, Branch& branch) {
    Tokens asked;
    for (std::size_t i = 0; i < condition.size(); ++i) {
      asked.push_back(condition[i]);
      if (condition[i] != "defined") continue;
      const bool has_brackets = At(condition, i + 1) == "(";
      asked.back() = result.macros.contains(At(condition, i + (has_brackets ? 2 : 1))) ? "1" : "0";
      i += has_brackets ? 3 : 1;
    }
    Tokens tokens;
    Expand(asked, tokens);
    const auto value_of = [&](std::size_t at) {
      const std::string& name = tokens[at];
      const auto macro = result.macros.find(name);
      const bool is_known = macro != result.macros.end();
      if (is_known ? macro->second.is_default : !IsAnyOf(name, "_* cl_* CL_* CUDA* HIP_*")) {
        std::set<std::int64_t>& compared = result.tested[name];
        const std::optional<std::int64_t> number = ConstantOf(Between(tokens, at + 2, at + 3));
        if (number && IsAnyOf(At(tokens, at + 1), "== !=")) compared.insert(*number);
        branch.is_settable = true;
        result.code.push_back('@' + name);
      }
      return is_known ? macro->second.number.value_or(0) : 0;
    };
    return ConstantOf(tokens, value_of).value_or(0) != 0;
  }

  // What a header names in <> is a library's, and left to the compiler.
  void Include(const std::string& text, const std::filesystem::path& folder) {
    if (text.size() < 3 || (text[0] != '"' && (text[0] != '<' || depth > 0))) return;
    for (std::size_t i = 0; i <= folders.size(); ++i) {
      std::error_code error;
      const std::filesystem::path file = std::filesystem::canonical(
          (i == 0 ? folder : folders[i - 1]) / text.substr(1, text.size() - 2), error);
      if (error || !formats::IsRegularFile(file)) continue;
      if (!included.insert(file).second) return;
      ++depth;
      Read(formats::DecodeSource(ReadFile(file, kMaxSourceBytes)), file.parent_path());
      --depth;
      return;
    }
  }

  void Expand(TokenSpan tokens, Tokens& out) {
    if (expanding.size() > kMostNestedMacros || (expanded += tokens.size()) > kMostExpandedTokens) {
      throw BadInput("its macros expand to more than can be read");
    }
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const std::string& name = tokens[i];
      const auto found = result.macros.find(name);
      // One that stands for a type stays too, since the compiler knows best which.
      if (found == result.macros.end() || found->second.number ||
          std::ranges::count(expanding, name) > 0 ||
          (found->second.parameters ? At(tokens, i + 1) != "("
                                    : ElementTypeNamed(TextOf(found->second.body)).has_value())) {
        out.push_back(name);
        continue;
      }
      const TokenSpan arguments = found->second.parameters ? Inside(tokens, i + 1) : TokenSpan();
      if (found->second.parameters) i = Closer(tokens, i + 1);
      expanding.emplace_back();  // Arguments count as nested, but may use this macro.
      const Tokens body = Substitute(found->second, arguments);
      expanding.back() = name;
      Expand(body, out);
      expanding.pop_back();
    }
  }

  Tokens Substitute(const Macro& macro, TokenSpan list) {
    const std::vector<TokenSpan> arguments = Split(list);
    const Tokens names = macro.parameters.value_or(Tokens{});
    Tokens body;
    for (std::size_t i = 0; i < macro.body.size(); ++i) {
      const std::string& token = macro.body[i];
      const std::size_t start = body.size();
      const std::size_t index = Find(names, token == "__VA_ARGS__" ? "..." : token);
      if (index == names.size() && token[0] != '#') body.push_back(token);
      if (index < names.size() && index < arguments.size()) {
        Expand(names[index] == "..." ? TokenSpan(arguments[index].begin(), list.end())
                                     : arguments[index],
               body);
      }
      if (At(macro.body, i - 1) == "##" && start > 0 && start < body.size()) {
        body[start - 1] += body[start];
        body.erase(body.begin() + static_cast<std::ptrdiff_t>(start));
      }
    }
    return body;
  }

  const std::vector<std::filesystem::path>& folders;
  Preprocessed result = {};
  std::vector<Branch> branches = {};
  std::set<std::filesystem::path> included = {};
  Tokens expanding = {};
  std::size_t expanded = 0;
  int depth = 0;
};

}  // namespace

Preprocessed Preprocess(std::string_view text, const std::vector<std::filesystem::path>& folders) {
  Preprocessor preprocessor{folders};
  preprocessor.Read(text, folders.front());
  return std::move(preprocessor.result);
}

}  // namespace tunefleet::starter

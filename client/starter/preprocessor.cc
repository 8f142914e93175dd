#include "client/starter/preprocessor.h"

#include <algorithm>

#include "client/formats/job_folder.h"
#include "client/formats/text_encoding.h"
#include "core/expr/expression.h"
#include "core/job/limits.h"
#include "core/job/macro_scan.h"
#include "platform/system/file.h"

namespace tunefleet::starter {
namespace {

constexpr std::size_t kMostExpandedTokens = 1'000'000;
constexpr std::size_t kMostNestedMacros = 200;

bool IsToolchainName(const std::string& name) {
  return name.starts_with('_') || name.starts_with("cl_") || name.starts_with("CUDA") ||
         name.starts_with("CL_") || name == kKernelTunerMacro;
}

bool IsHostHeader(const std::string& name) {
  static const std::set<std::string> kHeaders = {"algorithm",
                                                 "array",
                                                 "chrono",
                                                 "ctime",
                                                 "cuda.h",
                                                 "fstream",
                                                 "functional",
                                                 "iomanip",
                                                 "iostream",
                                                 "map",
                                                 "memory",
                                                 "numeric",
                                                 "omp.h",
                                                 "random",
                                                 "sstream",
                                                 "stdexcept",
                                                 "string",
                                                 "sys/time.h",
                                                 "time.h",
                                                 "unistd.h",
                                                 "vector",
                                                 "cublas_v2.h",
                                                 "cuda_runtime_api.h",
                                                 "device_launch_parameters.h"};
  return kHeaders.contains(name) || name.starts_with("thrust/") || name.starts_with("torch/");
}

// The name in `#ifndef X` or `#if !defined(X)`, or with `is_negated` false in their opposites.
std::string NameAskedFor(std::string_view directive, TokenSpan condition, bool is_negated) {
  if (directive == (is_negated ? "ifndef" : "ifdef")) return At(condition, 0).text;
  Tokens words(condition.begin(), condition.end());
  std::erase_if(words, [](const Token& token) { return token.IsAnyOf({"(", ")"}); });
  const std::size_t at = is_negated ? 1 : 0;
  const bool matches = words.size() == at + 2 && words[at].text == "defined" &&
                       (!is_negated || words[0].text == "!");
  return matches ? words.back().text : "";
}

// The unroll factor, or what the clauses of OpenMP and OpenACC take that may be tuned.
std::vector<TokenSpan> NumbersOfPragma(TokenSpan pragma) {
  std::vector<TokenSpan> numbers;
  for (std::size_t i = 0; i < pragma.size(); ++i) {
    if (pragma[i].text == "unroll" && At(pragma, 0).IsAnyOf({"unroll", "GCC"}))
      return {Between(pragma, i + 1)};
    if (At(pragma, i + 1).text != "(") continue;
    const TokenSpan operands = Inside(pragma, i + 1);
    if (pragma[i].text == "schedule") {
      numbers.push_back(Between(operands, FindOutside(operands, ",") + 1));
    } else if (pragma[i].IsAnyOf({"num_threads", "simdlen", "unroll_count", "tile", "sizes",
                                  "partial", "vector_length", "num_gangs", "num_workers"})) {
      numbers.push_back(operands);
    }
  }
  return numbers;
}

class Preprocessor {
 public:
  explicit Preprocessor(const PreprocessorSetup& setup) : setup_(setup), given_(setup.given) {
    if (setup.language == "cuda") {
      given_.insert({{"__CUDACC__", 1}, {"__CUDACC_RTC__", 1}, {"__CUDA_ARCH__", 800}});
    }
    if (setup.language == "cuda" || setup.language == "c++") given_["__cplusplus"] = 201703;
    if (setup.language == "opencl") {
      given_.insert({{"__OPENCL_VERSION__", 120}, {"cl_khr_fp64", 1}});
    }
  }

  Preprocessed Run(std::string_view text) && {
    Read(text, setup_.folder, /*is_own=*/true);
    Flush();
    return std::move(result_);
  }

 private:
  struct Branch {
    bool is_taken = false;
    bool one_was_taken = false;
    std::string chosen_by = {};  // A name that a job may set, if the condition reads one.
    std::string lacks = {};      // The macro that is known to be undefined in it.
    std::string lacks_in_else = {};
  };

  void Read(std::string_view text, const std::filesystem::path& folder, bool is_own) {
    for (Tokens& line : TokenizeLines(text)) {
      for (Token& token : line) {
        if (!is_own) token.line = 0;
        if (!branches_.empty()) token.chosen_by = branches_.back().chosen_by;
      }
      if (line[0].text == "#") {
        Flush();
        Obey(line, folder);
      } else if (IsActive() || MayBeActive()) {
        pending_.insert(pending_.end(), line.begin(), line.end());
      }
    }
  }

  [[nodiscard]] bool IsActive() const { return std::ranges::all_of(branches_, &Branch::is_taken); }
  [[nodiscard]] bool MayBeActive() const {
    return std::ranges::all_of(
        branches_, [](const Branch& one) { return one.is_taken || !one.chosen_by.empty(); });
  }

  void Flush() {
    Expand(pending_, IsActive() ? result_.code : result_.other_code);
    pending_.clear();
  }

  void Obey(TokenSpan line, const std::filesystem::path& folder) {
    const std::string& directive = At(line, 1).text;
    const TokenSpan rest = Between(line, 2);
    if (directive.starts_with("if")) {
      branches_.emplace_back();
      Choose(directive, rest);
    } else if (directive.starts_with("el") && !branches_.empty()) {
      Choose(directive, rest);
    } else if (directive == "endif" && !branches_.empty()) {
      branches_.pop_back();
    } else if (directive == "pragma" && MayBeActive()) {
      for (const TokenSpan number : NumbersOfPragma(rest)) {
        result_.other_code.push_back({"("});
        Expand(number, result_.other_code);
        result_.other_code.push_back({")"});
      }
    } else if (directive == "define" && !IsActive() && MayBeActive()) {
      // Declares the name, so that it is not taken for one that the job must define.
      result_.other_code.insert(result_.other_code.end(), {{"int"}, At(rest, 0), {";"}});
    } else if (IsActive() && directive == "define" && !rest.empty()) {
      Define(rest);
    } else if (IsActive() && directive == "include" && !rest.empty()) {
      Include(line, folder);
    } else if (IsActive() && directive == "undef") {
      result_.macros.erase(At(rest, 0).text);
    }
  }

  void Choose(const std::string& directive, TokenSpan condition) {
    Branch branch = branches_.back();
    branches_.pop_back();
    bool holds = true;
    branch.lacks = directive == "else" ? branch.lacks_in_else
                                       : NameAskedFor(directive, condition, /*is_negated=*/true);
    branch.lacks_in_else = NameAskedFor(directive, condition, /*is_negated=*/false);
    if (directive == "ifdef" || directive == "ifndef") {
      holds = IsDefined(At(condition, 0).text) == (directive == "ifdef");
    } else if (directive != "else" && MayBeActive()) {
      holds = Holds(condition, branch);
    }
    branch.is_taken = holds && !branch.one_was_taken;
    branch.one_was_taken |= holds;
    branches_.push_back(branch);
  }

  [[nodiscard]] bool IsDefined(const std::string& name) const {
    return result_.macros.contains(name) || given_.contains(name);
  }

  // By the job file's expressions, which differ from C's in little but their spelling.
  bool Holds(TokenSpan condition, Branch& branch) {
    static const std::map<std::string, std::string> kSpellings = {
        {"&&", "and"}, {"||", "or"}, {"!", "not"}, {"/", "//"}};
    if (Mentions(condition, {"__has_include"})) return false;
    Tokens asked;
    for (std::size_t i = 0; i < condition.size(); ++i) {
      asked.push_back(condition[i]);
      if (condition[i].text != "defined") continue;
      const bool has_brackets = At(condition, i + 1).text == "(";
      asked.back().text = IsDefined(At(condition, i + (has_brackets ? 2 : 1)).text) ? "1" : "0";
      i += has_brackets ? 3 : 1;
    }
    Tokens tokens;
    Expand(asked, tokens);
    std::string text;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const std::string& word = tokens[i].text;
      if (tokens[i].is_name() && !tokens[i].IsAnyOf({"true", "false"})) {
        text += std::to_string(ValueInCondition(Between(tokens, i), branch));
      } else if (const auto number = IntegerOf(Between(tokens, i, i + 1))) {
        text += std::to_string(*number);
      } else {
        text += kSpellings.contains(word) ? kSpellings.at(word) : word;
      }
      text += ' ';
    }
    try {
      return Expression(text).Holds({});
    } catch (const Error&) {
      return false;  // Such as a call of the compiler's own.
    }
  }

  // Of the name that `tokens` start with.
  std::int64_t ValueInCondition(TokenSpan tokens, Branch& branch) {
    const std::string& name = tokens[0].text;
    const auto macro = result_.macros.find(name);
    const bool is_defined = macro != result_.macros.end();
    if (is_defined ? macro->second.is_default : !IsToolchainName(name)) {
      std::set<std::int64_t>& compared = result_.tested[name];
      const std::optional<std::int64_t> number = IntegerOf(Between(tokens, 2, 3));
      if (number && At(tokens, 1).IsAnyOf({"==", "!="})) compared.insert(*number);
      if (branch.chosen_by.empty()) branch.chosen_by = name;
      result_.other_code.insert(result_.other_code.end(), {{"("}, tokens[0], {")"}});
    }
    if (is_defined) return macro->second.number.value_or(0);
    return given_.contains(name) ? given_.at(name) : 0;
  }

  void Define(TokenSpan line) {
    Macro macro = {.line = line[0].line};
    std::size_t start = 1;
    if (At(line, 1).text == "(" && !line[1].follows_space) {
      macro.parameters.emplace();
      for (const TokenSpan one : SplitOutside(Inside(line, 1), ",")) {
        macro.parameters->push_back(At(one, 0).text == "..." ? "__VA_ARGS__" : At(one, 0).text);
      }
      start = Closer(line, 1) + 1;
    }
    const TokenSpan body = Between(line, start);
    macro.body.assign(body.begin(), body.end());
    if (!macro.parameters) macro.number = IntegerOf(body);
    macro.is_under_kernel_tuner =
        std::ranges::count(branches_, kKernelTunerMacro, &Branch::lacks) > 0;
    macro.is_default = macro.is_under_kernel_tuner ||
                       std::ranges::count(branches_, line[0].text, &Branch::lacks) > 0;
    result_.macros[line[0].text] = std::move(macro);
  }

  void Include(TokenSpan line, const std::filesystem::path& folder) {
    const std::string text = TextOf(Between(line, 2));
    if (text.size() < 3 || (text[0] != '"' && text[0] != '<')) return;
    const std::string name = text.substr(1, text.size() - 2);
    std::vector<std::filesystem::path> folders = {folder, setup_.folder};
    folders.insert(folders.end(), setup_.include_dirs.begin(), setup_.include_dirs.end());
    for (const std::filesystem::path& place : folders) {
      std::error_code error;
      const std::filesystem::path file = std::filesystem::canonical(place / name, error);
      if (error || !formats::IsRegularFile(file)) continue;
      if (included_.insert(file).second) {
        Read(formats::DecodeSource(ReadFile(file, kMaxSourceBytes)), file.parent_path(), false);
      }
      return;
    }
    if (IsHostHeader(name)) {
      result_.host_includes.emplace_back(line.begin(), line.end());
    } else if (text[0] == '"' && !name.starts_with("cu")) {
      result_.missing_headers.push_back(name);
    }
  }

  void Expand(TokenSpan tokens, Tokens& out) {
    if (expanding_.size() > kMostNestedMacros ||
        (expanded_ += tokens.size()) > kMostExpandedTokens) {
      throw BadInput("its macros expand to more than can be read");
    }
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const Token& token = tokens[i];
      const auto found = result_.macros.find(token.text);
      if (found == result_.macros.end() || found->second.number ||
          std::ranges::count(expanding_, token.text) > 0 ||
          (found->second.parameters && At(tokens, i + 1).text != "(")) {
        out.push_back(token);
        continue;
      }
      std::vector<TokenSpan> arguments;
      if (found->second.parameters) {
        arguments = SplitOutside(Inside(tokens, i + 1), ",");
        i = Closer(tokens, i + 1);
      }
      expanding_.emplace_back();  // Arguments count as nested, but may use this macro.
      Tokens body = Substitute(found->second, arguments);
      for (Token& part : body) {
        part.line = token.line;
        part.offset = token.offset;
      }
      if (!body.empty()) body[0].follows_space = token.follows_space;
      expanding_.back() = token.text;
      Expand(body, out);
      expanding_.pop_back();
    }
  }

  Tokens Substitute(const Macro& macro, const std::vector<TokenSpan>& arguments) {
    const std::vector<std::string> names = macro.parameters.value_or(std::vector<std::string>{});
    Tokens body;
    for (std::size_t i = 0; i < macro.body.size(); ++i) {
      const Token& token = macro.body[i];
      const std::string& before = At(macro.body, i - 1).text;
      if (token.IsAnyOf({"#", "##"})) continue;
      const std::size_t start = body.size();
      const std::size_t index = std::ranges::find(names, token.text) - names.begin();
      if (index == names.size()) {
        body.push_back(token);
      } else if (before == "#") {
        body.push_back({"\"\""});
      } else {
        const std::size_t end = token.text == "__VA_ARGS__" ? arguments.size() : index + 1;
        for (std::size_t k = index; k < std::min(end, arguments.size()); ++k) {
          if (k > index) body.push_back({","});
          Expand(arguments[k], body);
        }
      }
      if (before == "##" && start > 0 && start < body.size()) Paste(body, start);
    }
    return body;
  }

  // Joins tokens[at] to the one before it, as in float##WIDTH.
  void Paste(Tokens& tokens, std::size_t at) {
    std::string text = tokens[at].text;
    const auto macro = result_.macros.find(text);
    if (macro != result_.macros.end() && macro->second.number) {
      tokens[at - 1].chosen_by = text;
      text = std::to_string(macro->second.number.value_or(0));
    } else if (given_.contains(text)) {
      tokens[at - 1].chosen_by = text;
      text = std::to_string(given_.at(text));
    }
    tokens[at - 1].text += text;
    tokens.erase(tokens.begin() + static_cast<std::ptrdiff_t>(at));
  }

  const PreprocessorSetup& setup_;
  std::map<std::string, std::int64_t> given_;
  Preprocessed result_;
  Tokens pending_;
  std::vector<Branch> branches_;
  std::set<std::filesystem::path> included_;
  std::vector<std::string> expanding_;
  std::size_t expanded_ = 0;
};

}  // namespace

Preprocessed Preprocess(std::string_view text, const PreprocessorSetup& setup) {
  return Preprocessor(setup).Run(text);
}

}  // namespace tunefleet::starter

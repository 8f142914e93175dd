#include "client/starter/fortran_sketch.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "client/formats/scalars.h"
#include "client/starter/names.h"
#include "client/starter/tokens.h"

namespace tunefleet::starter {
namespace {

constexpr std::size_t kContinuationColumn = 5;

// Without comments, and with continued lines joined.
std::vector<std::string> FortranStatements(std::string_view text, bool is_fixed_form) {
  std::vector<std::string> statements;
  std::istringstream lines{std::string(text)};
  bool continues = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('#')) {
      statements.push_back(line);
      continue;
    }
    if (is_fixed_form && line.find_first_of("cC*") == 0) continue;
    line.erase(std::min(line.find('!'), line.size()));
    const std::size_t first = line.find_first_not_of(" \t");
    if (first == std::string::npos) continue;
    if ((is_fixed_form && first == kContinuationColumn) || line[first] == '&') {
      continues = true;
      line.erase(0, first + 1);
    }
    if (!continues || statements.empty()) statements.emplace_back();
    line.erase(line.find_last_not_of(" \t") + 1);
    continues = line.ends_with('&');
    statements.back() += line.substr(0, line.size() - (continues ? 1 : 0));
  }
  return statements;
}

struct FortranName {
  std::string type;
  std::string size = {};  // Empty for a scalar; "*" if it is assumed, and ":" if its shape is.
  bool is_output_only = false;
  bool is_written = false;
};

class FortranSketcher {
 public:
  std::string Sketch(std::string_view text, bool is_fixed_form) && {
    for (const std::string& statement : FortranStatements(text, is_fixed_form)) {
      if (statement.starts_with('#')) {
        (name_.empty() ? sketch_ : body_) += statement + '\n';
        continue;
      }
      const std::vector<Tokens> lines = TokenizeLines(statement);
      if (!lines.empty()) Read(Lowered(lines[0]));
    }
    End();
    return std::move(sketch_);
  }

 private:
  // Macros keep their case.
  [[nodiscard]] Tokens Lowered(Tokens tokens) const {
    for (Token& token : tokens) {
      const std::string lower = formats::LowerCase(token.text);
      if (declared_.contains(lower) || !IsTuned(KindOfName(token.text))) token.text = lower;
    }
    return tokens;
  }

  void Read(TokenSpan tokens) {
    const std::size_t keyword = FindOutside(tokens, "subroutine");
    if (tokens[0].text.starts_with("end") && FindOutside(tokens, "=") == tokens.size()) {
      if (tokens[0].text == "enddo" || At(tokens, 1).text == "do") CloseLoop();
      if (keyword < tokens.size() || tokens[0].text == "endsubroutine" ||
          (tokens.size() == 1 && tokens[0].text == "end")) {
        End();
      }
    } else if (keyword < tokens.size()) {
      End();
      name_ = formats::LowerCase(At(tokens, keyword + 1).text);
      for (const TokenSpan one : SplitOutside(Inside(tokens, keyword + 2), ",")) {
        arguments_.push_back(formats::LowerCase(At(one, 0).text));
      }
    } else if (tokens[0].IsAnyOf({"real", "integer", "double", "complex", "logical", "type"}) &&
               (FindOutside(tokens, "::") < tokens.size() || At(tokens, 1).text != "=")) {
      ReadDeclaration(tokens);
    } else if (!name_.empty()) {
      ReadAction(tokens);
    }
  }

  [[nodiscard]] std::string TypeOf(const std::string& base, TokenSpan kind) const {
    const auto says = [&](std::initializer_list<std::string_view> words) {
      return std::ranges::any_of(kind, [&](const Token& token) {
        const auto value = constants_.find(token.text);
        return token.IsAnyOf(words) ||
               (value != constants_.end() && Mentions(value->second, words));
      });
    };
    if (base == "integer" || base == "logical") {
      return says({"8", "int64", "c_int64_t", "c_long", "c_size_t"}) ? "long" : "int";
    }
    const bool is_single =
        base != "double" && (kind.empty() || says({"4", "6", "1.0", "0.0", "1.", "1.0e0", "real32",
                                                   "sp", "c_float", "c_float_complex"}));
    const std::string part = is_single ? "float" : "double";
    return base == "complex" ? part + " _Complex" : base == "type" ? "derived_type" : part;
  }

  static std::string SizeOf(TokenSpan extents) {
    std::vector<std::string> factors;
    for (const TokenSpan extent : SplitOutside(extents, ",")) {
      const std::size_t colon = FindOutside(extent, ":");
      if (extent.empty() || extent.back().IsAnyOf({"*", ":"}))
        return At(extent, extent.size() - 1).text;
      factors.push_back(colon == extent.size()
                            ? fmt::format("({})", TextOf(extent))
                            : fmt::format("(({}) - ({}) + 1)", TextOf(Between(extent, colon + 1)),
                                          TextOf(extent.first(colon))));
    }
    return fmt::format("{}", fmt::join(factors, " * "));
  }

  void ReadDeclaration(TokenSpan tokens) {
    std::size_t start = tokens[0].text == "double" ? 2 : 1;
    TokenSpan kind;
    if (At(tokens, 1).text == "*") {
      // complex*8 has parts of kind 4.
      kind =
          tokens[0].text == "complex" && At(tokens, 2).text == "8" ? kind : Between(tokens, 2, 3);
      start = 3;
    } else if (At(tokens, 1).text == "(") {
      kind = Inside(tokens, 1);
      start = Closer(tokens, 1) + 1;
    }
    FortranName shared = {TypeOf(tokens[0].text, kind)};
    if (const std::size_t colons = FindOutside(tokens, "::"); colons < tokens.size()) {
      for (const TokenSpan attribute : SplitOutside(Between(tokens, start, colons), ",")) {
        if (At(attribute, 0).text == "dimension") shared.size = SizeOf(Inside(attribute, 1));
        if (At(attribute, 0).text != "intent") continue;
        shared.is_written = Mentions(attribute, {"out", "inout"});
        shared.is_output_only = shared.is_written && !Mentions(attribute, {"in", "inout"});
      }
      start = colons + 1;
    }
    for (const TokenSpan entity : SplitOutside(Between(tokens, start), ",")) {
      if (!At(entity, 0).is_name()) continue;
      const std::string name = formats::LowerCase(entity[0].text);
      declared_[name] = shared;
      if (At(entity, 1).text == "(") declared_[name].size = SizeOf(Inside(entity, 1));
      std::string value = "0";
      if (At(entity, 1).text == "=") {
        constants_[name].assign(entity.begin() + 2, entity.end());
        if (IntegerOf(Between(entity, 2))) value = TextOf(Between(entity, 2));
      }
      if (std::ranges::count(arguments_, name) > 0) continue;
      (name_.empty() ? sketch_ : body_) += fmt::format("int {} = {};\n", name, value);
      NoteMacros(Between(entity, 1));
    }
  }

  void NoteMacros(TokenSpan tokens) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (tokens[i].is_name() && IsTuned(KindOfName(tokens[i].text)) && !name_.empty() &&
          !tokens[i].IsAnyOf({"use", "block"}) && At(tokens, i + 1).text != "(") {
        body_ += fmt::format("({});\n", tokens[i].text);
      }
    }
  }

  void ReadAction(TokenSpan tokens) {
    if (IntegerOf(tokens.first(1))) tokens = Between(tokens, 1);  // A label.
    if (At(tokens, 1).text == ":") tokens = Between(tokens, 2);   // A construct's name.
    if (At(tokens, 0).text == "use") return;
    NoteMacros(tokens);
    if (At(tokens, 0).IsAnyOf({"if", "where", "forall"}))
      tokens = Between(tokens, Closer(tokens, 1) + 1);
    if (At(tokens, 0).text == "do" && !IntegerOf(Between(tokens, 1, 2))) {
      const std::vector<TokenSpan> range = SplitOutside(Between(tokens, 3), ",");
      if (At(tokens, 2).text == "=" && range.size() >= 2) {
        body_ += fmt::format("for (int {0} = {1}; {0} <= {2}; {0} += {3})", tokens[1].text,
                             TextOf(range[0]), TextOf(range[1]),
                             range.size() > 2 ? TextOf(range[2]) : "1");
      }
      body_ += "{\n";
      ++open_loops_;
    } else if (FindOutside(tokens, "=") < tokens.size() && declared_.contains(tokens[0].text)) {
      declared_[tokens[0].text].is_written = true;
    }
  }

  void CloseLoop() {
    if (open_loops_ == 0) return;
    --open_loops_;
    body_ += "}\n";
  }

  void End() {
    if (name_.empty()) return;
    while (open_loops_ > 0) CloseLoop();
    std::vector<std::string> parameters;
    for (const std::string& name : arguments_) {
      const bool is_integer = !name.empty() && name[0] >= 'i' && name[0] <= 'n';  // Implicitly.
      FortranName one =
          declared_.contains(name) ? declared_.at(name) : FortranName{is_integer ? "int" : "float"};
      if (one.size.empty() && one.is_written) one.size = "1";
      if (one.size.empty() || one.size == ":") {
        parameters.push_back(
            fmt::format("{} {}", one.size.empty() ? one.type : "assumed_shape", name));
        continue;
      }
      const bool is_assumed = one.size == "*";
      parameters.push_back(fmt::format("{}{} {}[{}]", one.is_written ? "" : "const ", one.type,
                                       name, is_assumed ? "" : one.size));
      const char* action = one.is_output_only ? " = 0" : one.is_written ? " += 0" : "";
      body_ += fmt::format("{}[{}]{};\n", name, is_assumed ? "unknown()" : "0", action);
    }
    sketch_ += fmt::format("void {}({}) {{\n{}}}\n", name_, fmt::join(parameters, ", "), body_);
    for (const std::string& name : arguments_) declared_.erase(name);
    name_.clear();
    arguments_.clear();
    body_.clear();
  }

  std::string sketch_;
  std::map<std::string, Tokens> constants_;
  std::map<std::string, FortranName> declared_;
  std::string name_;  // Of the subroutine that is open.
  std::vector<std::string> arguments_;
  std::string body_;
  int open_loops_ = 0;
};

}  // namespace

std::string SketchOfFortran(std::string_view text, bool is_fixed_form) {
  return FortranSketcher().Sketch(text, is_fixed_form);
}

}  // namespace tunefleet::starter

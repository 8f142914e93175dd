#include "client/starter/fortran_sketch.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "client/formats/scalars.h"
#include "client/starter/names.h"
#include "client/starter/tokens.h"

namespace tunefleet::starter {
namespace {

constexpr std::size_t kContinuationColumn = 5;

// "*" if the size is assumed, and ":" if the shape is.
std::string FortranSize(TokenSpan extents) {
  Tokens factors;
  for (const TokenSpan extent : Split(extents)) {
    const std::size_t colon = Find(extent, ":");
    if (IsAnyOf(At(extent, extent.size() - 1), "* :")) return extent.back();
    factors.push_back(colon == extent.size()
                          ? '(' + TextOf(extent) + ')'
                          : fmt::format("({} - ({}) + 1)", TextOf(Between(extent, colon + 1)),
                                        TextOf(extent.first(colon))));
  }
  return fmt::format("{}", fmt::join(factors, " * "));
}

struct FortranSketcher {
  struct Name {
    std::string type = {};  // Empty if it is implicit.
    std::string size = {};
    std::string action = {};  // On an element: "= 0" or "+= 0" if it is written.
    bool is_input = false;
  };

  void Read(Tokens words, std::size_t line) {
    for (std::string& word : words) {  // Macros keep their case.
      const std::string lower = formats::LowerCase(word);
      if (names.contains(lower) || !MeaningOf(word).is_tuned()) word = lower;
    }
    TokenSpan tokens = Between(words, IsName(At(words, 0)) ? 0 : 1);  // Without a label.
    if (At(tokens, 1) == ":") tokens = Between(tokens, 2);
    const std::size_t keyword = Find(tokens, "subroutine");
    const std::string start = At(tokens, 0) + (At(tokens, 0) == "end" ? At(tokens, 1) : "");
    if (IsAnyOf(start, "interface endinterface")) in_interface = start == "interface";
    if (in_interface) return;
    if (IsAnyOf(start, "end endsubroutine contains")) return End(line);
    if (keyword < tokens.size()) {
      subroutine = formats::LowerCase(At(tokens, keyword + 1));
      for (const TokenSpan one : Split(Inside(tokens, keyword + 2))) {
        names[arguments.emplace_back(formats::LowerCase(At(one, 0)))] = {};
      }
    } else if (IsAnyOf(start, "real integer double complex logical type dimension") &&
               At(tokens, 1) != "=") {
      Declare(tokens);
    } else if (!subroutine.empty() && start != "use") {
      Act(start, tokens);
    }
  }

  // The compiler tells each one's kind. Until then it is a guess.
  static std::string GuessType(const std::string& keyword, TokenSpan spelled) {
    if (IsAnyOf(keyword, "integer logical")) return "int";
    if (keyword == "type") return "derived";
    const std::string real = Mentions(spelled, "double 8 dp real64 c_double") ? "double" : "float";
    return keyword == "complex" ? real + " _Complex" : real;
  }

  void Declare(TokenSpan tokens) {
    const std::size_t colons = Find(tokens, "::");
    std::size_t first = tokens[0] == "double" ? 2 : At(tokens, 1) == "*" ? 3 : 1;
    if (At(tokens, 1) == "(") first = Closer(tokens, 1) + 1;
    Name shared = {GuessType(tokens[0], Between(tokens, 0, first))};
    for (const TokenSpan attribute :
         Split(Between(tokens, first, colons < tokens.size() ? colons : 0))) {
      if (At(attribute, 0) == "dimension") shared.size = FortranSize(Inside(attribute, 1));
      if (At(attribute, 0) != "intent") continue;
      shared.is_input = !Mentions(attribute, "out inout");
      if (!shared.is_input) shared.action = Mentions(attribute, "in inout") ? "+= 0" : "= 0";
    }
    for (const TokenSpan entity :
         Split(Between(tokens, colons < tokens.size() ? colons + 1 : first))) {
      const std::string name = formats::LowerCase(At(entity, 0));
      const std::string size = At(entity, 1) == "(" ? FortranSize(Inside(entity, 1)) : shared.size;
      if (tokens[0] != "dimension")
        names[name] = {shared.type, names[name].size, shared.action, shared.is_input};
      if (!size.empty()) names[name].size = size;
      if (Mentions(arguments, name)) continue;
      (subroutine.empty() ? sketch.code : body) += fmt::format(
          "int {} {};\n", name, size.empty() ? TextOf(Between(entity, 1)) : "[(" + size + ")]");
    }
  }

  void Act(const std::string& start, TokenSpan tokens) {
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      if (MeaningOf(tokens[i]).is_tuned() && At(tokens, i + 1) != "(")
        body += '(' + tokens[i] + ");\n";
    }
    if (IsAnyOf(start, "if where forall")) tokens = Between(tokens, Closer(tokens, 1) + 1);
    const bool is_labelled = start == "do" && tokens.size() > 1 && !IsName(tokens[1]);
    const std::vector<TokenSpan> range = Split(Between(tokens, Find(tokens, "=") + 1));
    if (start == "do" && range.size() > 1) {
      body += fmt::format("for (int {0} = {1}; {0} <= {2}; {0} += {3})",
                          At(tokens, Find(tokens, "=") - 1), TextOf(range[0]), TextOf(range[1]),
                          range.size() > 2 ? TextOf(range[2]) : "1");
    }
    if (start == "do") body += is_labelled ? ";\n" : "{\n";
    if (start == "enddo" && std::ranges::count(body, '{') > std::ranges::count(body, '}'))
      body += "}\n";
    for (const std::string& name : arguments) {
      const bool may_be_set =
          At(tokens, 0) == name ||
          (At(tokens, 0) == "call" && Mentions(tokens, name) && !names[name].size.empty());
      if (may_be_set && !names[name].is_input && names[name].action.empty())
        names[name].action = "+= 0";
    }
  }

  void End(std::size_t line) {
    if (subroutine.empty()) return;
    body.append(std::ranges::count(body, '{') - std::ranges::count(body, '}'), '}');
    Tokens parameters;
    for (const std::string& name : arguments) {
      Name one = names[name];
      if (one.type.empty()) one.type = name[0] >= 'i' && name[0] <= 'n' ? "int" : "float";
      if (one.size == ":") one = {"assumed_shape"};
      if (one.size.empty() && !one.action.empty()) one.size = "1";
      const std::string extent = one.size.empty()  ? ""
                                 : one.size == "*" ? "[]"
                                                   : '[' + one.size + ']';
      parameters.push_back(fmt::format("{} {}{}", one.type, name, extent));
      if (!extent.empty())
        body += fmt::format("{}[{}] {};\n", name, one.size == "*" ? "lost()" : "0", one.action);
    }
    sketch.code +=
        fmt::format("void {}({}) {{\n{}}}\n", subroutine, fmt::join(parameters, ", "), body);
    sketch.last_lines[subroutine] = line;
    subroutine.clear();
    arguments.clear();
    body.clear();
  }

  FortranSketch sketch;
  std::map<std::string, Name> names;
  std::string subroutine;  // The one that is open.
  Tokens arguments;
  std::string body;
  bool in_interface = false;
};

}  // namespace

FortranSketch SketchOfFortran(const std::string& text, bool is_fixed_form) {
  std::map<std::size_t, std::string> statements;  // By their first lines.
  std::istringstream lines(text);
  bool continues = false;
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line); ++number) {
    if (is_fixed_form && line.find_first_of("cC*") == 0) continue;
    if (!line.starts_with('#')) line.erase(std::min(line.find('!'), line.size()));
    const std::size_t first = line.find_first_not_of(" \t");
    if (first == std::string::npos) continue;
    const bool is_marked = line[first] == '&' || (is_fixed_form && first == kContinuationColumn);
    if (!(continues || is_marked) || statements.empty()) statements[number];
    const std::size_t last = line.find_last_not_of(" \t");
    continues = line[last] == '&';
    statements.rbegin()->second += line.substr(0, continues ? last : last + 1)
                                       .substr(is_marked ? std::min(first + 1, last) : 0);
  }
  FortranSketcher sketcher;
  for (const auto& [line, statement] : statements) {
    if (statement.starts_with('#')) sketcher.sketch.code += statement + '\n';
    if (!statement.starts_with('#')) sketcher.Read(TokenizeLines(statement)[0], line);
  }
  return std::move(sketcher.sketch);
}

}  // namespace tunefleet::starter

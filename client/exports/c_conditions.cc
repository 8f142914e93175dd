#include "client/exports/c_conditions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <memory>
#include <span>
#include <utility>

#include "client/exports/c_support.h"
#include "client/exports/header_parts.h"
#include "core/base/error.h"
#include "core/expr/formula.h"
#include "core/expr/functions.h"
#include "core/expr/interpreter.h"
#include "core/expr/parser.h"
#include "core/expr/sequence.h"

namespace tunefleet::client {
namespace {

using expr::Node;
using expr::Operator;

constexpr std::size_t kMostUnrolledItems = 128;
constexpr std::size_t kMostTermBytes = 100'000;
constexpr int kDeepestCalls = 200;  // Clang allows 256 brackets.

// A part of an expression: its value, or the code that computes a number, or why there is neither.
struct Term {
  std::optional<Operand> known{};
  std::string code{};  // With $, as WithOwnNames takes it. It has no text of a user's.
  bool may_be_float = false;
  int depth = 0;
  std::string obstacle{};
};

using TermsByName = std::map<std::string, Term, std::less<>>;

Term KnownInteger(std::int64_t number) { return {.known = Operand::Integer(number)}; }

Term AsCode(Term term) {
  if (!term.known) return term;
  const Operand value = *term.known;
  if (!value.has_value()) return {.code = "$failed()"};
  if (value.is_integer()) return {.code = fmt::format("$int({})", AsLiteral(value.integer()))};
  if (!value.is_number() || !std::isfinite(value.number())) {
    throw BadInput(fmt::format("it combines a size with a {}",
                               value.is_number() ? "float that is not finite" : value.type_name()));
  }
  return {.code = fmt::format("$float({})", AsLiteral(value.number())), .may_be_float = true};
}

// Each {} in `pattern` stands for the next of `parts`.
Term Composed(std::string_view pattern, const std::vector<Term>& parts) {
  Term whole;
  for (const Term& given : parts) {
    const Term part = AsCode(given);
    const std::size_t place = pattern.find("{}");
    whole.code.append(pattern.substr(0, place)).append(part.code);
    pattern.remove_prefix(place + 2);
    whole.may_be_float = whole.may_be_float || part.may_be_float;
    whole.depth = std::max(whole.depth, part.depth + 1);
  }
  whole.code += pattern;
  if (whole.code.size() > kMostTermBytes || whole.depth > kDeepestCalls) {
    throw BadInput("it is too long");
  }
  return whole;
}

Term AsInteger(Term term) {
  term.may_be_float = false;
  return term;
}

Term Calculated(const Term& left, Operator op, const Term& right) {
  const std::map<Operator, char> letters = {{Operator::kFloorDivide, 'f'}, {Operator::kPower, 'p'}};
  const char letter = letters.contains(op) ? letters.at(op) : expr::SpellingOf(op).front();
  Term term = Composed(fmt::format("$calc({{}}, '{}', {{}})", letter), {left, right});
  if (op == Operator::kPower) {
    const bool stays_whole = right.known && right.known->is_number() && right.known->number() >= 0;
    const bool is_of_two = left.known && left.known->is_number() && left.known->number() == 2;
    if (term.may_be_float || !(stays_whole || is_of_two)) {
      throw BadInput("a power that may have a fraction needs the math library");
    }
    term.may_be_float = !stays_whole;
  }
  term.may_be_float = term.may_be_float || op == Operator::kDivide;
  return term;
}

Term Compared(const Term& left, Operator op, const Term& right) {
  const std::map<Operator, int> orders = {{Operator::kLess, 1},         {Operator::kEqual, 2},
                                          {Operator::kLessEqual, 3},    {Operator::kGreater, 4},
                                          {Operator::kGreaterEqual, 6}, {Operator::kNotEqual, 13}};
  return AsInteger(Composed(fmt::format("$compare({{}}, {}, {{}})", orders.at(op)), {left, right}));
}

Term Rounded(char how, const Term& term) {
  return AsInteger(Composed(fmt::format("$whole('{}', {{}})", how), {term}));
}

// `first`, then each of `terms`, joined from the left.
Term Folded(std::string_view pattern, Term first, std::span<const Term> terms) {
  for (const Term& term : terms) first = Composed(pattern, {first, term});
  return first;
}

Term InRange(const Term& item, Operand range) {
  if (AsCode(item).may_be_float) throw BadInput("it looks for a float in a range");
  expr::Workspace workspace;
  const expr::Sequence items(range, workspace);
  if (items.size() == 0) return Compared(item, Operator::kLess, item);
  const Term first = {.known = items[0]};
  const Term step = {.known = range.items()[1]};
  const auto [low, high] = std::minmax({items[0].integer(), items[items.size() - 1].integer()});
  return Composed("$and($and({}, {}), {})",
                  {Compared(item, Operator::kGreaterEqual, KnownInteger(low)),
                   Compared(item, Operator::kLessEqual, KnownInteger(high)),
                   Compared(Calculated(item, Operator::kModulo, step), Operator::kEqual,
                            Calculated(first, Operator::kModulo, step))});
}

// The real interpreter computes all that reads no variable, so only numbers are left for C.
class Translator {
 public:
  Term Translate(const std::string& text, const TermsByName& names) {
    const auto source = sources_.emplace_back(std::make_shared<expr::Source>());
    source->text = text;
    return Walk(expr::Parse(*source), names);
  }

 private:
  Term Walk(const Node& node, const TermsByName& names) {
    if (std::optional<Operand> value = Compute(node, names)) return {.known = value};
    switch (node.kind) {
      case Node::Kind::kName: {
        const Term& term = names.find(node.name)->second;
        if (!term.obstacle.empty()) throw BadInput(term.obstacle);
        return term;
      }
      case Node::Kind::kUnary:
        return Unary(node.unary, Walk(node.children.front(), names));
      case Node::Kind::kArithmetic:
        return Arithmetic(node, names);
      case Node::Kind::kComparison:
        return Comparison(node.children, names);
      case Node::Kind::kAnd:
      case Node::Kind::kOr:
        return FirstThatIs(node.kind == Node::Kind::kOr, node.children, names);
      case Node::Kind::kConditional:
        return Conditional(node.children, names);
      case Node::Kind::kCall:
        return Call(node, names);
      default:
        throw BadInput("it indexes or keeps a list that depends on a size");
    }
  }

  std::optional<Operand> Compute(const Node& node, const TermsByName& names) {
    auto program = std::make_unique<expr::Program>(sources_.back(), node);
    auto interpreter = std::make_unique<expr::Interpreter>(*program);
    for (std::size_t i = 0; i < program->names.size(); ++i) {
      const auto term = names.find(program->names[i]);
      if (term == names.end()) throw BadInput(fmt::format("{} has no value", program->names[i]));
      if (!term->second.known) return std::nullopt;
      interpreter->frame()[program->name_slots[i]] = *term->second.known;
    }
    return runs_.emplace_back(std::move(program), std::move(interpreter)).second->Run();
  }

  static Term Unary(Operator op, const Term& term) {
    if (op == Operator::kNot) return Compared(term, Operator::kEqual, KnownInteger(0));
    if (op == Operator::kInvert) return Calculated(term, Operator::kBitXor, KnownInteger(-1));
    return Calculated(KnownInteger(0), op, term);
  }

  Term Arithmetic(const Node& node, const TermsByName& names) {
    Term left = Walk(node.children.front(), names);
    for (const Node& next : std::span(node.children).subspan(1)) {
      left = Calculated(left, next.joiner, Walk(next, names));
    }
    return left;
  }

  Term Comparison(std::span<const Node> chain, const TermsByName& names) {
    const Term left = Walk(chain[0], names);
    const Operator op = chain[1].joiner;
    Term link;
    if (op == Operator::kIn || op == Operator::kNotIn) {
      link = IsIn(left, chain[1], names);
      if (op == Operator::kNotIn) link = Unary(Operator::kNot, link);
    } else {
      link = Compared(left, op, Walk(chain[1], names));
    }
    if (chain.size() == 2) return link;
    return Composed("$and({}, {})", {link, Comparison(chain.subspan(1), names)});
  }

  Term IsIn(const Term& item, const Node& container, const TermsByName& names) {
    const std::optional<Operand> known = Compute(container, names);
    if (known && known->kind() == Operand::Kind::kRange) return InRange(item, *known);
    std::vector<Term> equals;
    for (const Term& each : Items(container, names)) {
      equals.push_back(Compared(item, Operator::kEqual, each));
    }
    return Folded("$calc({}, '|', {})", Compared(item, Operator::kLess, item), equals);
  }

  // Or else the last.
  Term FirstThatIs(bool truth, std::span<const Node> chain, const TermsByName& names) {
    Term first = Walk(chain.front(), names);
    if (chain.size() == 1) return first;
    if (first.known && (!first.known->has_value() || first.known->truth() == truth)) return first;
    Term rest = FirstThatIs(truth, chain.subspan(1), names);
    return first.known ? rest : Composed(truth ? "$or({}, {})" : "$and({}, {})", {first, rest});
  }

  Term Conditional(std::span<const Node> chain, const TermsByName& names) {
    if (chain.size() == 1) return Walk(chain.front(), names);
    Term condition = Walk(chain[1], names);
    if (!condition.known) {
      return Composed("$if({}, {}, {})", {AsInteger(condition), Walk(chain.front(), names),
                                          Conditional(chain.subspan(2), names)});
    }
    if (!condition.known->has_value()) return condition;
    return Conditional(condition.known->truth() ? chain.first(1) : chain.subspan(2), names);
  }

  Term Call(const Node& call, const TermsByName& names) {
    const std::string_view name = call.function->name;
    const bool is_extreme = name == "min" || name == "max";
    const bool takes_list = is_extreme || name == "sum" || name == "any" || name == "all";
    if (takes_list && call.children.size() == 1) return OverItems(name, call.children[0], names);
    std::vector<Term> terms;
    terms.reserve(call.children.size());
    for (const Node& argument : call.children) terms.push_back(Walk(argument, names));
    const Term& first = terms.at(0);
    if (is_extreme) return Extreme(name, terms);
    if (name == "abs") return Extreme("max", {first, Unary(Operator::kSubtract, first)});
    if (name == "float")
      return Calculated({.known = Operand::Float(1)}, Operator::kMultiply, first);
    if (name == "ceil_div") {
      const Term rest = Calculated(first, Operator::kModulo, terms[1]);
      return Rounded('i',
                     Calculated(Calculated(first, Operator::kFloorDivide, terms[1]), Operator::kAdd,
                                Compared(rest, Operator::kNotEqual, KnownInteger(0))));
    }
    const bool rounds = name == "floor" || name == "ceil" || name == "round" || name == "int";
    if (rounds && terms.size() == 1) return Rounded(name.front(), first);
    throw BadInput(fmt::format("it calls {} in a way that depends on a size", name));
  }

  static Term Extreme(std::string_view name, const std::vector<Term>& terms) {
    if (terms.empty()) return {.code = "$failed()"};
    return Folded(fmt::format("${}({{}}, {{}})", name), terms[0], std::span(terms).subspan(1));
  }

  Term OverItems(std::string_view name, const Node& list, const TermsByName& names) {
    std::vector<Term> terms = Items(list, names);
    if (name == "min" || name == "max") return Extreme(name, terms);
    if (name == "sum") return Folded("$calc({}, '+', {})", KnownInteger(0), terms);
    for (Term& term : terms) term = Compared(term, Operator::kNotEqual, KnownInteger(0));
    // A generator stops early, and so never meets a later item's failure.
    const bool stops = list.kind == Node::Kind::kGenerator;
    if (name == "any") {
      return Folded(stops ? "$or({}, {})" : "$calc({}, '|', {})", KnownInteger(0), terms);
    }
    return Folded(stops ? "$and({}, {})" : "$calc({}, '&', {})", KnownInteger(1), terms);
  }

  std::vector<Term> Items(const Node& list, const TermsByName& names) {
    std::vector<Term> terms;
    if (list.kind == Node::Kind::kList || list.kind == Node::Kind::kTuple) {
      for (const Node& item : list.children) Append(Walk(item, names), terms);
    } else if (list.kind == Node::Kind::kComprehension || list.kind == Node::Kind::kGenerator) {
      Unroll(list.children.front(), std::span(list.children).subspan(1), names, terms);
    } else if (const auto known = Compute(list, names);
               known && known->has_value() && known->kind() != Operand::Kind::kString) {
      const expr::Sequence items(*known, workspace_);
      for (std::int64_t i = 0; i < items.size(); ++i) Append({.known = items[i]}, terms);
    } else {
      throw BadInput("the length of a list in it depends on a size");
    }
    return terms;
  }

  void Unroll(const Node& element, std::span<const Node> clauses, const TermsByName& names,
              std::vector<Term>& terms) {
    if (clauses.empty()) return Append(Walk(element, names), terms);
    const Node& clause = clauses.front();
    if (clause.kind != Node::Kind::kFor) {
      const std::optional<Operand> condition = Compute(clause, names);
      if (!condition || !condition->has_value()) {
        throw BadInput("the length of a list in it depends on a size");
      }
      if (condition->truth()) Unroll(element, clauses.subspan(1), names, terms);
      return;
    }
    const std::vector<Term> items = Items(clause.children.front(), names);
    // Whether it is read or not, an item that fails takes the list with it.
    std::vector<Term> checks;
    for (const Term& item : items) {
      if (!item.known || !item.known->has_value()) {
        checks.push_back(Compared(item, Operator::kLess, item));
      }
    }
    const std::size_t first = terms.size();
    TermsByName inner = names;
    for (const Term& item : items) {
      inner[std::string(clause.name)] = item;
      Unroll(element, clauses.subspan(1), inner, terms);
    }
    if (checks.empty()) return;
    if (terms.size() == first) throw BadInput("it leaves a list that depends on a size unread");
    terms[first] =
        Composed("$or({}, {})", {Folded("$or({}, {})", KnownInteger(0), checks), terms[first]});
  }

  static void Append(Term term, std::vector<Term>& terms) {
    if (terms.size() == kMostUnrolledItems) {
      throw BadInput(fmt::format("a list in it has over {} items", kMostUnrolledItems));
    }
    terms.push_back(std::move(term));
  }

  // What the known values point into.
  std::vector<std::shared_ptr<expr::Source>> sources_;
  std::deque<std::pair<std::unique_ptr<expr::Program>, std::unique_ptr<expr::Interpreter>>> runs_;
  expr::Workspace workspace_;
};

// False too if they do not parse, as those of a later release might not.
bool ReadsOnly(const lookup::Conditions& group, const TermsByName& names) try {
  const auto let = std::make_shared<std::vector<NamedExpression>>();
  for (const v1::Definition& entry : group.let) {
    let->push_back({entry.name(), Expression(entry.expression())});
  }
  return std::ranges::all_of(group.conditions, [&](const lookup::Condition& condition) {
    return std::ranges::all_of(Formula(Expression(condition.expression), let).names(),
                               [&](const std::string& name) { return names.contains(name); });
  });
} catch (const Error&) {
  return false;
}

TermsByName WithLet(const lookup::Conditions& group, TermsByName names, Translator& translator) {
  for (const v1::Definition& entry : group.let) {
    Term term;
    try {
      term = translator.Translate(entry.expression(), names);
    } catch (const Error& error) {
      term.obstacle = fmt::format("in `{}`, {}", entry.name(), error.what());
    }
    names[entry.name()] = std::move(term);
  }
  return names;
}

}  // namespace

std::optional<std::string> ConditionsInC(const std::vector<lookup::Conditions>& groups,
                                         const CNames& names) {
  TermsByName given;
  for (const auto& [name, variable] : names.variables) {
    given[name] = {
        .code = fmt::format("${}({})", variable.is_float ? "float" : "int", variable.code),
        .may_be_float = variable.is_float};
  }
  for (const auto& [name, value] : names.constants) given[name] = {.known = Operand::Of(value)};

  std::string statements;
  for (const lookup::Conditions& group : groups) {
    if (!ReadsOnly(group, given)) return std::nullopt;
    Translator translator;
    const TermsByName visible = WithLet(group, given, translator);
    for (const lookup::Condition& condition : group.conditions) {
      Term term;
      try {
        term = translator.Translate(condition.expression, visible);
      } catch (const Error& error) {
        throw BadInput(fmt::format(
            "a header cannot check {}: {}; rewrite it, or give those sizes with --workload",
            condition.source, error.what()));
      }
      if (term.known && !term.known->truth()) return std::nullopt;
      if (term.known) continue;
      statements += fmt::format("  {}\n{}", AsComment(condition.source),
                                WithOwnNames("  if (!$holds(" + term.code + ")) return 0;\n"));
    }
  }
  return statements;
}

}  // namespace tunefleet::client

#include <algorithm>
#include <utility>

#include "client/starter/walker.h"

namespace tunefleet::starter {
namespace {

constexpr std::size_t kMostNestedCalls = 4;

// 0 for a token that is no binary operator.
int PrecedenceOf(const Token& token) {
  static const std::map<std::string, int> kPrecedences = {
      {"||", 1}, {"&&", 2}, {"|", 3}, {"^", 4},  {"&", 5},  {"==", 6},
      {"!=", 6}, {"<", 7},  {">", 7}, {"<=", 7}, {">=", 7}, {"<<", 8},
      {">>", 8}, {"+", 9},  {"-", 9}, {"*", 10}, {"/", 10}, {"%", 10}};
  const auto found = kPrecedences.find(token.text);
  return found == kPrecedences.end() ? 0 : found->second;
}

// The 4 of vload4.
double WidthInName(const std::string& name) {
  const std::size_t start = name.find_first_of("123456789");
  return start == std::string::npos ? 1 : name[start] == '1' ? 16 : name[start] - '0';
}

}  // namespace

TokenSpan Walker::Cursor::TakeBrackets() {
  const TokenSpan inside = Inside(tokens, at);
  at = Closer(tokens, at) + 1;
  return inside;
}

// What it does not understand, it steps over.
Estimate Walker::Evaluate(TokenSpan tokens) {
  Estimate value;
  for (Cursor cursor = {tokens}; cursor.at < tokens.size(); ++cursor.at) value = Assignment(cursor);
  return value;
}

Estimate Walker::Assignment(Cursor& cursor) {
  const Descent descent(*this);
  Estimate left = Binary(cursor, 1);
  const Token& op = cursor.Peek();
  if (op.text == "?") {
    ++cursor.at;
    const Estimate chosen = Assignment(cursor);
    ++cursor.at;
    return Larger(chosen, Assignment(cursor));
  }
  if (!op.IsAnyOf({"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="})) return left;
  ++cursor.at;
  Estimate value = Assignment(cursor);
  Assign(op.text, left, value);
  return value;
}

Estimate Walker::Binary(Cursor& cursor, int least_precedence) {
  Estimate left = Unary(cursor);
  while (PrecedenceOf(cursor.Peek()) >= least_precedence) {
    const Token& op = cursor.Peek();
    ++cursor.at;
    const Estimate right = Binary(cursor, PrecedenceOf(op) + 1);
    left = Apply(op.text, left, right);
  }
  return left;
}

Estimate Walker::Unary(Cursor& cursor) {
  const Descent descent(*this);
  const Token& token = cursor.Peek();
  if (token.is_name()) return Postfix(cursor, Named(cursor));
  if (token.IsAnyOf({"(", "{"})) {
    const TokenSpan inside = cursor.TakeBrackets();
    const std::size_t length = TypeLength(inside);
    const bool is_cast = length > 0 && (inside.back().text == "*" ||
                                        (length == inside.size() && setup_.types.Find(inside)));
    return is_cast ? Cast(inside, Unary(cursor)) : Postfix(cursor, Evaluate(inside));
  }
  if (token.IsAnyOf({"", ",", ":"})) return {};
  const std::optional<std::int64_t> number =
      IntegerOf(Between(cursor.tokens, cursor.at, cursor.at + 1));
  ++cursor.at;
  if (number) return Estimate::Exactly(static_cast<double>(*number));
  if (!token.IsAnyOf({"*", "&", "-", "+", "++", "--", "!", "~"})) return {};
  Estimate operand = Unary(cursor);
  if (token.text == "*") return Index(operand, Estimate::Exactly(0));
  if (token.text == "-") return Apply("-", Estimate::Exactly(0), operand);
  if (token.IsAnyOf({"++", "--"}))
    Assign(token.text.substr(1) + '=', operand, Estimate::Exactly(1));
  if (token.text == "&" && operand.is_element) {
    --behavior_.buffers[operand.buffer].reads;
    operand.is_element = false;
  }
  return token.IsAnyOf({"!", "~"}) ? Estimate{} : operand;
}

Estimate Walker::Postfix(Cursor& cursor, Estimate value) {
  while (true) {
    const Token& token = cursor.Peek();
    if (token.text == "[") {
      value = Index(value, Number(Evaluate(cursor.TakeBrackets())));
    } else if (token.text == "(") {
      std::vector<Estimate> arguments;
      for (const TokenSpan one : SplitOutside(cursor.TakeBrackets(), ",")) {
        arguments.push_back(Evaluate(one));
      }
      value = Call(value.variable, std::move(arguments));
    } else if (token.IsAnyOf({".", "->"})) {
      if (token.text == "->") value = Index(value, Estimate::Exactly(0));
      if (!value.is_element) value = {.variable = '.' + cursor.Peek(1).text};
      cursor.at += 2;
    } else if (token.IsAnyOf({"++", "--"})) {
      Assign(token.text.substr(1) + '=', value, Estimate::Exactly(1));
      ++cursor.at;
    } else {
      return value;
    }
  }
}

Estimate Walker::Named(Cursor& cursor) {
  while (cursor.Peek(1).text == "::") cursor.at += 2;
  const Token& name = cursor.Peek();
  ++cursor.at;
  if (name.IsAnyOf({"threadIdx", "blockIdx", "blockDim", "gridDim"}) &&
      cursor.Peek(1).IsAnyOf({"x", "y", "z"})) {
    cursor.at += 2;
    return LaunchValue(name.text, cursor.tokens[cursor.at - 1].text[0] - 'x');
  }
  if (const Estimate* variable = FindVariable(name.text)) {
    Estimate value = *variable;
    value.variable = name.text;
    return value;
  }
  if (name.text == "warpSize") return Estimate::Exactly(32);
  if (name.text == "sizeof" && cursor.Peek().text == "(") {
    const std::optional<SourceType> type = setup_.types.Find(cursor.TakeBrackets());
    if (!type) return {};
    return Estimate::Exactly(static_cast<double>(BytesOf(type->element) * type->lanes));
  }
  if (cursor.Peek().text == "<" &&
      At(cursor.tokens, Closer(cursor.tokens, cursor.at) + 1).text == "(") {
    const TokenSpan type = cursor.TakeBrackets();
    if (name.text.ends_with("_cast")) return Cast(type, Evaluate(cursor.TakeBrackets()));
  }
  return {.variable = name.text};
}

Estimate Walker::Cast(TokenSpan type, Estimate value) {
  const TokenSpan base = type.first(TypeLength(type));
  const std::optional<SourceType> found = setup_.types.Find(base);
  if (!value.is_pointer()) return found && IsInteger(found->element) ? Number(value) : Estimate{};
  value.lanes = LanesOf(base);
  const std::size_t own_bytes = behavior_.buffers[value.buffer].element_bytes;
  if (found && own_bytes > 0) {
    value.lanes = value.lanes *
                  (static_cast<double>(BytesOf(found->element)) / static_cast<double>(own_bytes));
  }
  value.extents.clear();
  value.variable.clear();
  return value;
}

Estimate Walker::LaunchValue(const std::string& what, std::size_t axis) {
  AxisUse& use = behavior_.axes.at(axis);
  const bool is_global = what.starts_with("get_global");
  const bool of_threads =
      is_global || what == "threadIdx" || what == "blockDim" || what.starts_with("get_local");
  const bool of_blocks = is_global || !of_threads;
  const bool is_index = what.ends_with("Idx") || what.ends_with("_id");
  use.has_threads |= of_threads && is_index;
  use.has_blocks |= of_blocks && is_index;
  use.asks_block_size |= of_threads && (is_global || !is_index);
  const Polynomial block = of_threads ? Polynomial::Of(BlockName(axis)) : 1;
  const Polynomial count = block * (of_blocks ? Polynomial::Of(GridName(axis)) : 1);
  if (of_blocks && is_index) use.steps.push_back(block);
  return is_index ? Estimate{count - 1} : Estimate::Exactly(count);
}

Estimate Walker::Call(const std::string& name, std::vector<Estimate> arguments) {
  const Token callee = {name};
  const auto own = std::ranges::find(setup_.outline.functions, name, &Function::name);
  if (own != setup_.outline.functions.end() && calls_.size() < kMostNestedCalls &&
      std::ranges::count(calls_, name) == 0) {
    return CallOwn(*own, arguments);
  }
  const std::size_t count = arguments.size();
  arguments.resize(std::max<std::size_t>(count, 3));
  if (callee.IsAnyOf({"get_global_id", "get_global_size", "get_local_id", "get_local_size",
                      "get_group_id", "get_num_groups"})) {
    const double axis = Typical(arguments[0].most.value_or(0));
    return axis >= 0 && axis < kAxes ? LaunchValue(name, static_cast<std::size_t>(axis))
                                     : Estimate{};
  }
  if (callee.IsAnyOf({"min", "umin"})) return Smaller(arguments[0], arguments[1]);
  if (callee.IsAnyOf({"max", "umax"})) return Larger(arguments[0], arguments[1]);
  if (name == "clamp") return Smaller(arguments[0], arguments[2]);
  if (callee.IsAnyOf({"abs", "int", "size_t", "unsigned", "long"})) return Number(arguments[0]);
  if (callee.IsAnyOf({"mul24", "__mul24", "__umul24", "mad24"})) {
    const Estimate product = Apply("*", arguments[0], arguments[1]);
    return count > 2 ? Apply("+", product, arguments[2]) : product;
  }
  if (name.starts_with("__ld")) return Index(arguments[0], Estimate::Exactly(0));
  if (name.starts_with("vload") || name.starts_with("vstore")) {
    const bool stores = name.starts_with("vstore");
    Estimate pointer = arguments[stores ? 2 : 1];
    pointer.lanes = WidthInName(name);
    const Estimate element = Index(pointer, Number(arguments[stores ? 1 : 0]));
    if (stores) Assign("=", element, {});
    return {};
  }
  if (name.starts_with("atom")) {
    Estimate element = Index(arguments[0], Estimate::Exactly(0));
    if (!element.is_element) return {};
    BufferUse& use = behavior_.buffers[element.buffer];
    --use.reads;
    use.is_written = use.is_added_to = true;
    return {};
  }
  for (const Estimate& argument : arguments) {
    if (name == "swap") Assign("+=", argument, {});
    if (!argument.is_pointer()) continue;
    Index(argument, Estimate::Exactly(0));
    BufferUse& use = behavior_.buffers[argument.buffer];
    use.has_unknown_index = true;
    use.is_written |= !use.is_const;
  }
  return {};
}

Estimate Walker::CallOwn(const Function& function, const std::vector<Estimate>& arguments) {
  const std::optional<Estimate> callers = std::exchange(returned_, std::nullopt);
  calls_.push_back(function.name);
  scopes_.emplace_back();
  for (std::size_t i = 0; i < std::min(arguments.size(), function.parameters.size()); ++i) {
    Declare(function.parameters[i], arguments[i]);
  }
  RunBlock(function.body);
  scopes_.pop_back();
  calls_.pop_back();
  Estimate value = std::exchange(returned_, callers).value_or(Estimate{});
  value.variable.clear();
  return value;
}

}  // namespace tunefleet::starter

#include "core/expr/parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/base/text.h"
#include "core/expr/functions.h"
#include "core/expr/lexer.h"
#include "core/expr/limits.h"

namespace tunefleet::expr {
namespace {

struct Precedence {
  Operator op;
  int level;
};

// clang-format off
constexpr auto kArithmeticPrecedence = std::to_array<Precedence>({
    {Operator::kBitOr, 1},
    {Operator::kBitXor, 2},
    {Operator::kBitAnd, 3},
    {Operator::kShiftLeft, 4}, {Operator::kShiftRight, 4},
    {Operator::kAdd, 5}, {Operator::kSubtract, 5},
    {Operator::kMultiply, 6}, {Operator::kDivide, 6}, {Operator::kFloorDivide, 6},
    {Operator::kModulo, 6},
});
// clang-format on

constexpr std::array kSigns = {Operator::kSubtract, Operator::kAdd, Operator::kInvert};
constexpr std::array kComparisons = {Operator::kEqual,       Operator::kNotEqual, Operator::kLess,
                                     Operator::kLessEqual,   Operator::kGreater,  Operator::kIn,
                                     Operator::kGreaterEqual};

Node Parent(Node::Kind kind, Node first) {
  Node parent{.kind = kind};
  parent.children.push_back(std::move(first));
  return parent;
}

void Join(Node& chain, Operator joiner, Node next) {
  next.joiner = joiner;
  chain.children.push_back(std::move(next));
}

// A chain of one is that one.
Node Unwrapped(Node chain) {
  return chain.children.size() == 1 ? std::move(chain.children.front()) : std::move(chain);
}

// Recursive descent over Python's grammar, with a function for each level of precedence.
class Parser {
 public:
  explicit Parser(Source& source) : source_(source), tokens_(Tokenize(source.text)) {}

  Node Whole() {
    if (Peek().kind == Token::Kind::kEnd) throw BadInput("it is empty");
    Node node = Conditional();
    if (Sees(",")) node = RestOfItems(Node::Kind::kTuple, std::move(node), "");
    if (Peek().kind != Token::Kind::kEnd) throw Unexpected("an operator");
    return node;
  }

 private:
  // Counts levels of nesting until it goes out of scope. Every recursion passes through one.
  class Nesting {
   public:
    explicit Nesting(int& depth) : depth_(depth), outer_(depth) {}
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { depth_ = outer_; }

    void Deepen() {
      if (++depth_ <= kMaxExpressionDepth) return;
      throw BadInput(fmt::format("it is nested more than {} deep", kMaxExpressionDepth));
    }

   private:
    int& depth_;
    int outer_;
  };

  [[nodiscard]] const Token& Peek() const { return tokens_[next_]; }

  // The empty symbol is the end.
  [[nodiscard]] bool Sees(std::string_view symbol) const { return Peek().spelling == symbol; }

  bool Accept(std::string_view symbol) {
    if (!Sees(symbol)) return false;
    if (Peek().kind != Token::Kind::kEnd) ++next_;
    return true;
  }

  template <std::size_t N>
  std::optional<Operator> AcceptAny(const std::array<Operator, N>& operators) {
    for (const Operator op : operators) {
      if (Accept(SpellingOf(op))) return op;
    }
    return std::nullopt;
  }

  void Expect(std::string_view symbol) {
    if (!Accept(symbol))
      throw Unexpected(symbol.empty() ? "the end" : fmt::format("\"{}\"", symbol));
  }

  [[nodiscard]] Error Unexpected(std::string_view wanted) const {
    if (Peek().kind == Token::Kind::kEnd)
      return BadInput(fmt::format("expected {} at the end", wanted));
    return SyntaxError(
        fmt::format("expected {}, not \"{}\"", wanted, CleanText(Peek().spelling, 40)),
        Peek().offset);
  }

  Node Conditional() {
    Node chain = Parent(Node::Kind::kConditional, Or());
    while (Accept("if")) {
      chain.children.push_back(Or());
      Expect("else");
      chain.children.push_back(Or());
    }
    return Unwrapped(std::move(chain));
  }

  Node Or() {
    Node chain = Parent(Node::Kind::kOr, And());
    while (Accept("or")) chain.children.push_back(And());
    return Unwrapped(std::move(chain));
  }

  Node And() {
    Node chain = Parent(Node::Kind::kAnd, Not());
    while (Accept("and")) chain.children.push_back(Not());
    return Unwrapped(std::move(chain));
  }

  Node Not() {
    if (!Accept("not")) return Comparison();
    Nesting nesting(depth_);
    nesting.Deepen();
    Node node = Parent(Node::Kind::kUnary, Not());
    node.unary = Operator::kNot;
    return node;
  }

  Node Comparison() {
    Node chain = Parent(Node::Kind::kComparison, Arithmetic(1));
    while (const std::optional<Operator> op = AcceptComparison()) Join(chain, *op, Arithmetic(1));
    return Unwrapped(std::move(chain));
  }

  std::optional<Operator> AcceptComparison() {
    if (!Accept("not")) return AcceptAny(kComparisons);
    Expect("in");
    return Operator::kNotIn;
  }

  Node Arithmetic(int lowest_level) {
    Node chain = Parent(Node::Kind::kArithmetic, Signed());
    while (true) {
      const auto* const next = std::ranges::find_if(
          kArithmeticPrecedence, [this](Precedence entry) { return Sees(SpellingOf(entry.op)); });
      if (next == kArithmeticPrecedence.end() || next->level < lowest_level) break;
      ++next_;
      Join(chain, next->op, Arithmetic(next->level + 1));
    }
    return Unwrapped(std::move(chain));
  }

  Node Signed() {
    Nesting nesting(depth_);
    nesting.Deepen();
    if (const std::optional<Operator> sign = AcceptAny(kSigns)) {
      Node node = Parent(Node::Kind::kUnary, Signed());
      node.unary = *sign;
      return node;
    }
    Node power = Parent(Node::Kind::kArithmetic, Subscripted());
    if (Accept("**")) Join(power, Operator::kPower, Signed());
    return Unwrapped(std::move(power));
  }

  // Subscripts wrap what came before, so their depth is counted from the deepest point in that.
  Node Subscripted() {
    Node node = Atom();
    if (!Sees("[")) return node;
    Nesting nesting(depth_);
    for (int level = SubscriptDepth(node); level > 0; --level) nesting.Deepen();
    while (Accept("[")) {
      nesting.Deepen();
      node = Subscript(std::move(node));
      Expect("]");
    }
    return node;
  }

  static int SubscriptDepth(const Node& node) {
    int depth = 0;
    for (const Node& child : node.children) depth = std::max(depth, SubscriptDepth(child));
    return depth + (node.kind == Node::Kind::kIndex || node.kind == Node::Kind::kSlice ? 1 : 0);
  }

  Node Subscript(Node sequence) {
    const auto bound = [this] {
      return Sees(":") || Sees("]") ? Node{.kind = Node::Kind::kOmitted} : Conditional();
    };
    Node node = Parent(Node::Kind::kIndex, std::move(sequence));
    node.children.push_back(Sees(":") ? bound() : Conditional());
    if (!Accept(":")) return node;
    node.kind = Node::Kind::kSlice;
    node.children.push_back(bound());
    node.children.push_back(Accept(":") ? bound() : Node{.kind = Node::Kind::kOmitted});
    return node;
  }

  Node Atom() {
    if (Accept("(")) return Bracketed(Node::Kind::kTuple, Node::Kind::kGenerator, ")");
    if (Accept("[")) return Bracketed(Node::Kind::kList, Node::Kind::kComprehension, "]");
    const Token& token = Peek();
    if (token.kind != Token::Kind::kLiteral && token.kind != Token::Kind::kName) {
      throw Unexpected("a value");
    }
    ++next_;
    if (token.kind == Token::Kind::kLiteral) return Literal(token.literal);
    return Accept("(") ? Call(token.spelling)
                       : Node{.kind = Node::Kind::kName, .name = token.spelling};
  }

  Node Literal(const Value& value) {
    const auto* text = std::get_if<std::string>(&value);
    return {.constant = text == nullptr ? Operand::Of(value)
                                        : Operand::Text(source_.strings.emplace_front(*text))};
  }

  Node Bracketed(Node::Kind items, Node::Kind comprehension, std::string_view closer) {
    if (Accept(closer)) return {.kind = items};
    Node first = Conditional();
    if (Sees("for")) return Clauses(comprehension, std::move(first), closer);
    if (items == Node::Kind::kTuple && Accept(closer)) return first;
    return RestOfItems(items, std::move(first), closer);
  }

  Node RestOfItems(Node::Kind kind, Node first, std::string_view closer) {
    Node node = Parent(kind, std::move(first));
    while (Accept(",") && !Sees(closer)) node.children.push_back(Conditional());
    Expect(closer);
    return node;
  }

  Node Clauses(Node::Kind kind, Node element, std::string_view closer) {
    Node node = Parent(kind, std::move(element));
    Nesting nesting(depth_);
    while (Sees("for") || Sees("if")) {
      nesting.Deepen();
      node.children.push_back(Accept("if") ? Or() : For());
    }
    Expect(closer);
    return node;
  }

  Node For() {
    Expect("for");
    const Token& variable = Peek();
    if (variable.kind != Token::Kind::kName) throw Unexpected("a name");
    ++next_;
    Expect("in");
    Node node = Parent(Node::Kind::kFor, Or());
    node.name = variable.spelling;
    return node;
  }

  Node Call(std::string_view name) {
    const Function& function = FunctionNamed(name);
    Node call = Bracketed(Node::Kind::kCall, Node::Kind::kGenerator, ")");
    if (call.kind == Node::Kind::kGenerator) call = Parent(Node::Kind::kCall, std::move(call));
    function.RequireArgumentCount(call.children.size());
    call.function = &function;
    return call;
  }

  Source& source_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace

Node Parse(Source& source) {
  if (source.text.size() > kMaxExpressionBytes) {
    throw BadInput(fmt::format("it is longer than {} bytes", kMaxExpressionBytes));
  }
  return Parser(source).Whole();
}

}  // namespace tunefleet::expr

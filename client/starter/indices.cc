#include <algorithm>
#include <cmath>
#include <utility>

#include "client/starter/study.h"

namespace tunefleet::starter {
namespace {

// So that no source takes long or overflows the stack.
constexpr int kDeepest = 150;
constexpr int kMostSteps = 100'000;
constexpr std::size_t kMostTerms = 24;

constexpr double kLargestDatum = 255;  // Of the random integers in a buffer.
constexpr const char* kStaticShared = "#static";

// From the loosest to the tightest.
constexpr std::array<std::string_view, 9> kOperators = {"= += -= *= /= %= &= |= ^= <<= >>=",
                                                        "?",
                                                        "|| &&",
                                                        "| ^",
                                                        "&",
                                                        "== != < > <= >=",
                                                        "<< >>",
                                                        "+ -",
                                                        "* / %"};

// What is known of an expression's value.
struct Estimate {
  std::optional<Polynomial> most = {};  // For a pointer or an element, its offset in bytes.
  bool is_exact = false;                // Otherwise it is taken to be at least 0.
  std::string buffer = {};
  Type type = {};                        // Of a pointer's elements.
  std::vector<Polynomial> extents = {};  // Those still to be indexed; none for an element.
  std::string variable = {};             // If it is one.
  std::size_t loops = 0;                 // Around the place where it was set.
};

Estimate Exactly(const Polynomial& value) { return {value, true}; }
bool IsPointer(const Estimate& value) { return !value.extents.empty(); }

class IndexFollower {
 public:
  explicit IndexFollower(Study& study) : study_(study) {}

  void Follow() {
    // Twice, since an array's extent may be a later argument.
    for (int pass = 0; pass < 2; ++pass) {
      for (const Slot& slot : study_.slots) Bind(slot);
    }
    for (const char* name : {"__launch_bounds__", "reqd_work_group_size", "__cluster_dims__"}) {
      for (const TokenSpan operand : AttributeOf(study_.kernel, name)) {
        study_.attributes[name].push_back(Evaluate(operand).most.value_or(0));
      }
    }
    RunBody(study_.kernel);
    for (auto& [path, use] : study_.buffers) {  // One that seems unused went where it was not seen.
      if (use.ends.empty()) Lose({.buffer = path, .extents = {0}});
    }
  }

 private:
  void Bind(const Slot& slot) {
    Estimate value =
        slot.knob.empty() ? Estimate{.variable = slot.path} : Exactly(Polynomial(slot.knob));
    if (slot.is_buffer) {
      value = ArrayOf(slot.variable, slot.path, slot.type);
      BufferUse& use = study_.buffers[slot.path];
      use.element_bytes = slot.type.bytes;
      use.is_shared = Mentions(slot.variable.type, "__local local");
      if (value.extents[0] != 0) use.ends = {StepOf(value) * value.extents[0]};
    }
    const bool is_parameter =
        slot.path == slot.variable.name && !Mentions(slot.variable.type, "__constant__");
    (is_parameter ? variables_ : globals_)[slot.path] = value;
    if (slot.is_buffer || slot.fields.empty()) return;
    globals_[slot.path + '.'] = {};
    for (const Slot& field : slot.fields) Bind(field);
  }

  Estimate ArrayOf(const Variable& variable, const std::string& buffer, const Type& type) {
    Estimate array = {.most = 0, .buffer = buffer, .type = type};
    for (const Tokens& extent : variable.extents)
      array.extents.push_back(Shaping(Evaluate(extent)));
    if (array.extents.empty()) array.extents = {0};
    return array;
  }

  static Polynomial StepOf(const Estimate& pointer) {
    Polynomial step = pointer.type.bytes;
    for (std::size_t i = 1; i < pointer.extents.size(); ++i) step = step * pointer.extents[i];
    return step;
  }

  Type TypeNamed(TokenSpan type) {
    const Tokens words = Unqualified(type);
    return study_.TypeOf("*(" + TextOf(words) + "*)0", words);
  }

  Polynomial Shaping(const Estimate& value) {
    Polynomial most = value.most.value_or(0);
    study_.shaping.merge(most.Names());
    return most;
  }

  void RunBody(const Function& function) {
    Tokens body = function.body;
    std::erase_if(body, [](const std::string& token) { return token[0] == '@'; });
    const auto outer = std::exchange(advanced_, {});
    RunBlock(body);
    advanced_ = outer;
  }

  void RunBlock(TokenSpan tokens) {
    while (!tokens.empty()) tokens = Between(tokens, RunStatement(tokens));
  }

  // Returns how many tokens it has.
  std::size_t RunStatement(TokenSpan tokens) {
    if (tokens.empty() || depth_ > kDeepest || ++steps_ > kMostSteps) return tokens.size();
    ++depth_;
    const std::size_t open = At(tokens, 1) == "constexpr" ? 2 : 1;
    std::size_t length = Closer(tokens, open) + 1;
    if (tokens[0] == "{") {
      RunBlock(Inside(tokens, 0));
      length = Closer(tokens, 0) + 1;
    } else if (IsAnyOf(tokens[0], "for while")) {
      length += RunLoop(Split(Inside(tokens, 1), ";"), Between(tokens, length));
    } else if (IsAnyOf(tokens[0], "if switch else do")) {
      if (IsAnyOf(tokens[0], "else do")) length = 1;
      length += RunIf(length > 1 ? Inside(tokens, open) : TokenSpan(), Between(tokens, length));
    } else {
      length = Find(tokens, ";") + 1;
      RunSimple(tokens.first(length - 1));
    }
    --depth_;
    return length;
  }

  // `thread < half` limits a variable within the body. Bounds checks are the launch's to meet.
  std::size_t RunIf(TokenSpan condition, TokenSpan body) {
    Evaluate(condition);
    const TokenSpan test = condition.first(Find(condition, "&&"));
    const auto outer = variables_.find(At(test, 0));
    const bool limits = IsAnyOf(At(test, 1), "< ==") && Find(test, "||") == test.size() &&
                        outer != variables_.end() && outer->second.buffer.empty() &&
                        !NamesLaunch(outer->second.most.value_or(0), "#g");
    const Estimate end = limits ? Number(Evaluate(Between(test, 2))) : Estimate();
    const Estimate before =
        end.most ? std::exchange(outer->second, {*end.most - (test[1] == "<" ? 1 : 0)})
                 : Estimate();
    ++conditions_;
    const std::size_t length = RunStatement(body);
    --conditions_;
    if (end.most) variables_[test[0]] = before;
    return length;
  }

  std::size_t RunLoop(std::vector<TokenSpan> parts, TokenSpan body) {
    if (parts.size() < 3) parts = {{}, parts.empty() ? TokenSpan() : parts[0], {}};
    const std::string counter = At(parts[1], 0);
    const Estimate outer = variables_[counter];
    RunSimple(parts[0]);
    Evaluate(parts[1]);
    const TokenSpan test = parts[1].first(Find(parts[1], "&&"));
    const std::size_t less = std::min(Find(test, "<"), Find(test, "<="));
    const TokenSpan step = parts[2].first(Find(parts[2], ","));
    const Polynomial stride = At(step, 1) == "+=" ? Shaping(Evaluate(Between(step, 2))) : 1;
    const Estimate start = variables_[counter];
    Polynomial trips = Mentions(step, "--") ? start.most.value_or(0) + 1 : 1;
    const Estimate end = Number(Evaluate(Between(test, less + 1)));
    if (end.most && !IsPointer(start)) {
      const Polynomial past = Shaping(end) + (test[less] == "<=" ? 1 : 0);
      const bool is_aligned = start.is_exact && start.most == 0 && stride.term_count() == 1;
      variables_[counter] = {.most = past - (is_aligned ? stride : 1)};
      // One that starts at a tile's offset runs through that tile.
      const Polynomial span = past - start.most.value_or(0);
      if (!Mentions(step, "*= <<=")) {
        trips = (study_.Typical(span) > 0 && span.term_count() == 1 ? span : past)
                    .Over(stride)
                    .value_or(1);
      }
    }
    loops_.emplace_back(counter, trips);
    study_.repeats.push_back(Trips(0));
    std::size_t length = 0;
    // Once more if it advances a variable, which is then at its end.
    for (std::size_t known = SIZE_MAX;
         std::exchange(known, advanced_.size()) != advanced_.size();) {
      length = RunStatement(body);
      Evaluate(parts[2]);
    }
    loops_.pop_back();
    if (!DeclaredBy(parts[0]).empty()) variables_[counter] = outer;
    return length;
  }

  [[nodiscard]] Polynomial Trips(std::size_t first_loop) const {
    Polynomial trips = 1;
    for (std::size_t i = first_loop; i < loops_.size(); ++i) trips = trips * loops_[i].second;
    return trips.term_count() > kMostTerms ? 1 : trips;
  }

  void RunSimple(TokenSpan statement) {
    const std::vector<Variable> declared = IsAnyOf(At(statement, 0), "return asm __asm* case")
                                               ? std::vector<Variable>()
                                               : DeclaredBy(statement);
    for (const Variable& variable : declared) Declare(variable, Listed(variable.value));
    if (!declared.empty()) return;
    const Estimate value = Evaluate(statement);
    if (At(statement, 0) == "return") returned_ = returned_ ? Larger(*returned_, value) : value;
  }

  Estimate DynamicShared(const Variable& variable, TokenSpan type) {
    const Estimate array = ArrayOf(variable, kDynamicShared, TypeNamed(type));
    study_.buffers.try_emplace(kDynamicShared,
                               BufferUse{.element_bytes = array.type.bytes, .is_shared = true});
    return array;
  }

  void Declare(const Variable& variable, Estimate value) {
    // As in `T* s = SharedMemory<T>()` and `SharedMemory<T> s`.
    const Tokens& origin = variable.stars > 0 ? variable.value : variable.type;
    const bool is_shared = Mentions(variable.type, "__shared__ __local local");
    if (study_.outline.shared_memory_structs.contains(At(origin, 0))) {
      value = DynamicShared(variable, At(origin, 1) == "<" ? Inside(origin, 1) : variable.type);
      const TokenSpan offset = Between(origin, Find(origin, "+") + 1);
      if (!offset.empty()) value = Apply("+", value, Evaluate(offset));
    } else if (is_shared && variable.stars == 0 && Mentions(variable.type, "extern")) {
      value = DynamicShared(variable, variable.type);
    } else if (is_shared && variable.stars == 0) {
      value = ArrayOf(variable, kStaticShared, TypeNamed(variable.type));
      study_.shared_arrays[variable.name] = StepOf(value) * value.extents[0];
      if (variable.extents.empty()) value = {};
    } else if (!IsPointer(value)) {
      if (variable.is_reference && !Mentions(variable.type, "const")) Write(value);
      value = variable.extents.empty() ? Number(value) : Estimate();
      for (const Tokens& extent : variable.extents) Shaping(Evaluate(extent));
    }
    value.loops = loops_.size();
    variables_[variable.name] = value;
  }

  // Of the last expression in `tokens`. What fits no rule is passed over.
  Estimate Evaluate(TokenSpan tokens) {
    Estimate value;
    while (!tokens.empty()) value = Binary(tokens, 0);
    return value;
  }

  // Several values go into an array or an object, where they are not followed.
  Estimate Listed(TokenSpan tokens) {
    const std::vector<TokenSpan> values = Split(tokens);
    if (values.size() == 1) return Evaluate(tokens);
    for (const TokenSpan one : values) Lose(Evaluate(one));
    return {};
  }

  static TokenSpan Take(TokenSpan& rest, std::size_t count = 1) {
    return Between(std::exchange(rest, Between(rest, count)), 0, count);
  }
  static TokenSpan TakeBrackets(TokenSpan& rest) {
    return Inside(Take(rest, Closer(rest, 0) + 1), 0);
  }

  Estimate Binary(TokenSpan& rest, std::size_t loosest) {
    Estimate left = Unary(rest);
    while (true) {
      const std::string& op = At(rest, 0);
      std::size_t level = kOperators.size();
      while (level-- > loosest && !IsAnyOf(op, kOperators[level])) {
      }
      if (level < loosest || level > kOperators.size()) return left;
      Take(rest);
      ++depth_;
      const Estimate right = Binary(rest, level <= 1 ? 0 : level + 1);
      if (level == 1) Take(rest);
      left = level == 0   ? Assign(op, left, right)
             : level == 1 ? Larger(right, Binary(rest, 0))
                          : Apply(op, left, right);
      --depth_;
    }
  }

  Estimate Unary(TokenSpan& rest) {
    if (depth_ > kDeepest || ++steps_ > kMostSteps) rest = {};
    if (rest.empty()) return {};
    ++depth_;
    const std::string& first = rest[0];
    Estimate value;
    if (IsAnyOf(first, "( { [")) {
      const TokenSpan inside = TakeBrackets(rest);
      const bool is_followed =
          IsAnyOf(At(rest, 0), "( &") || IsName(At(rest, 0)) || ConstantOf(Between(rest, 0, 1));
      const bool is_cast = At(inside, inside.size() - 1) == "*" ||
                           (is_followed && std::ranges::all_of(inside, IsName) &&
                            !variables_.contains(At(inside, 0)));
      value = is_cast ? Cast(inside, Unary(rest)) : Postfix(rest, Listed(inside));
    } else if (IsName(first)) {
      value = Postfix(rest, Named(rest));
    } else if (const TokenSpan token = Take(rest); IsAnyOf(first, "* & - + ! ~ ++ --")) {
      value = Prefixed(first, Unary(rest));
    } else {
      const auto number = first[0] >= '0' && first[0] <= '9' ? ConstantOf(token) : std::nullopt;
      value = number ? Exactly(static_cast<double>(*number)) : Postfix(rest, {});
    }
    --depth_;
    return value;
  }

  Estimate Prefixed(const std::string& op, Estimate value) {
    if (op == "*") return Index(value, Exactly(0));
    if (op == "++" || op == "--") return Assign(op, value, Exactly(1));
    if (op != "&") return op == "-" || op == "+" ? Apply(op, Exactly(0), value) : Estimate();
    if (value.buffer.empty() || IsPointer(value)) return value;
    --study_.buffers[value.buffer].reads;
    value.extents = {0};
    return value;
  }

  Estimate Postfix(TokenSpan& rest, Estimate value) {
    while (IsAnyOf(At(rest, 0), "[ ( . -> ++ --")) {
      const std::string& op = rest[0];
      if (op == "[") {
        value = Index(value, Evaluate(TakeBrackets(rest)));
      } else if (op == "(") {
        Lose(value);
        Lose(Listed(TakeBrackets(rest)));
        value = {};
      } else if (op == "++" || op == "--") {
        Assign(Take(rest)[0], value, Exactly(1));
      } else {
        const std::string path = value.variable + '.' + At(Take(rest, 2), 1);
        if (op == "->") value = Index(value, Exactly(0));
        if (value.buffer.empty()) value = globals_.contains(path) ? globals_[path] : Estimate();
      }
    }
    return value;
  }

  Estimate Named(TokenSpan& rest) {
    std::size_t length = 1;
    while (true) {
      const std::size_t after = At(rest, length) == "<" ? Closer(rest, length) + 1 : length;
      if (At(rest, after) != "::") break;
      length = after + 2;
    }
    const TokenSpan qualified = Take(rest, length);
    const std::string& name = qualified.back();
    if (IsAnyOf(name, "threadIdx blockIdx blockDim gridDim")) {
      return LaunchValue(name, At(Take(rest, 2), 1)[0] - 'x');
    }
    if (name == "return") return {};
    if (variables_.contains(name) && length == 1) {
      Estimate value = variables_[name];
      // A struct keeps the name under which its fields are known.
      if (value.most || !globals_.contains(value.variable + '.')) value.variable = name;
      return value;
    }
    TokenSpan types;
    if (At(rest, 0) == "<" && At(rest, Closer(rest, 0) + 1) == "(") types = TakeBrackets(rest);
    if (At(rest, 0) != "(") return Constant(TextOf(qualified));
    const TokenSpan inside = TakeBrackets(rest);
    if (name == "sizeof") {
      const Type type = TypeNamed(inside);
      return type.kind == Type::kUnknown ? Estimate() : Exactly(type.bytes);
    }
    if (name.ends_with("_cast") || ElementTypeNamed(name)) return Cast(types, Evaluate(inside));
    std::vector<Estimate> arguments;
    for (const TokenSpan one : Split(inside)) arguments.push_back(Evaluate(one));
    return Call(name, types, arguments);
  }

  Estimate Constant(const std::string& name) {
    const Knob* knob = study_.FindKnob(name);
    if (knob != nullptr && knob->is_compiled_in()) {
      return Exactly(knob->origin == Knob::kFixed ? static_cast<double>(knob->value)
                                                  : Polynomial(name));
    }
    if (name == "warpSize") return Exactly(32);
    const auto global = study_.outline.globals.find(name);
    if (global != study_.outline.globals.end() && globals_.try_emplace(name).second) {
      const auto locals = std::exchange(variables_, {});
      Declare(global->second, Evaluate(global->second.value));
      globals_[name] = std::exchange(variables_, locals)[name];
    }
    if (globals_.contains(name) && globals_[name].most) return globals_[name];
    // Such as an enumerator, or `Packed::size`.
    const bool may_be_constant =
        std::ranges::any_of(name, [](char c) { return std::isupper(c) || c == ':'; });
    const auto value = may_be_constant && calls_.empty() && !name.starts_with("CLK_")
                           ? study_.questions.ValueOf(name)
                           : std::nullopt;
    return value ? Exactly(*value) : Estimate();
  }

  Estimate LaunchValue(const std::string& name, std::size_t index) {
    if (index >= kAxes) return {};
    Axis& axis = study_.axes[index];
    const bool of_threads = IsAnyOf(name, "threadIdx blockDim get_local_* get_global_*");
    const bool of_blocks = !of_threads || name.starts_with("get_global_");
    const bool is_index = name.ends_with("Idx") || name.ends_with("_id");
    axis.has_threads |= of_threads && is_index;
    axis.has_blocks |= of_blocks && is_index;
    axis.asks_block_size |= of_threads && (!is_index || of_blocks);
    const Polynomial count = (of_threads ? Polynomial(BlockName(index)) : 1) *
                             (of_blocks ? Polynomial(GridName(index)) : 1);
    return {is_index ? count - 1 : count, !is_index};
  }

  Estimate Call(const std::string& name, TokenSpan types, std::vector<Estimate> arguments) {
    const std::size_t count = arguments.size();
    arguments.resize(std::max<std::size_t>(count, 3));
    if (IsAnyOf(name, "get_global_id get_global_size get_local_* get_group_id get_num_groups")) {
      return LaunchValue(name, std::lround(study_.Typical(arguments[0].most.value_or(0))));
    }
    if (name == "this_thread_block")
      study_.axes[0].has_threads = study_.axes[0].asks_block_size = true;
    if (name == "max") return Larger(arguments[0], arguments[1]);
    if (name == "min") {
      const Estimate last = Number(arguments[1]);
      return {last.most && !NamesLaunch(*last.most) ? last.most : Number(arguments[0]).most};
    }
    if (IsAnyOf(name, "atom* __ld* __st*") && IsPointer(arguments[0])) {
      const Estimate element = Index(arguments[0], Exactly(0));
      if (!name.starts_with("__ld")) Write(element);
      const bool adds =
          IsAnyOf(name, "atomicAdd* atomicInc* atomic_add atomic_inc atom_add atom_inc");
      study_.buffers[element.buffer].is_added_to |= adds;
      study_.buffers[element.buffer].reads -= adds || name.starts_with("__st") ? 1 : 0;
      return element;
    }
    for (const Function& function : study_.outline.functions) {
      if (function.name == name && function.parameters.size() == count && !Mentions(calls_, name)) {
        return CallOwn(function, Split(types), arguments);
      }
    }
    for (const Estimate& one : arguments) name == "swap" ? Write(one) : Lose(one);
    return {};
  }

  Estimate CallOwn(const Function& function, const std::vector<TokenSpan>& types,
                   const std::vector<Estimate>& arguments) {
    std::map<std::string, Estimate> own;
    for (std::size_t i = 0; i < std::min(types.size(), function.template_parameters.size()); ++i) {
      if (Mentions(function.template_parameters[i].type, "typename class")) continue;
      own[function.template_parameters[i].name] = Evaluate(types[i]);
    }
    const auto callers = std::exchange(variables_, own);
    const auto outer = std::exchange(returned_, std::nullopt);
    for (std::size_t i = 0; i < function.parameters.size(); ++i)
      Declare(function.parameters[i], arguments[i]);
    calls_.push_back(function.name);
    RunBody(function);
    calls_.pop_back();
    variables_ = callers;
    return std::exchange(returned_, outer).value_or(Estimate());
  }

  Estimate Cast(TokenSpan type, Estimate value) {
    if (!IsPointer(value) || At(type, type.size() - 1) != "*") return value;
    value.extents = {0};
    const Type target = Mentions(type, "void") ? Type() : TypeNamed(type.first(type.size() - 1));
    if (target.kind != Type::kUnknown) value.type = target;
    return value;
  }

  // An element as a number.
  static Estimate Number(const Estimate& value) {
    if (value.buffer.empty() || IsPointer(value)) return value;
    return IsInteger(value.type.element) ? Estimate{kLargestDatum} : Estimate();
  }

  Estimate Larger(const Estimate& first, const Estimate& second) {
    const Estimate one = Number(first);
    const Estimate other = Number(second);
    if (IsPointer(one) != IsPointer(other)) return IsPointer(one) ? one : other;
    if (one.buffer != other.buffer) {
      Lose(one);
      Lose(other);
    }
    if (!one.most || !other.most)
      return IsPointer(one) && one.most ? other : IsPointer(one) ? one : Estimate();
    Estimate larger = study_.Typical(*one.most) >= study_.Typical(*other.most) ? one : other;
    larger.is_exact = false;
    return larger;
  }

  Estimate Apply(const std::string& op, Estimate left, Estimate right) {
    left = Number(left);
    right = Number(right);
    if (op == "+" && IsPointer(right)) std::swap(left, right);
    if (IsPointer(left) && (op == "+" || op == "-")) {
      Shaping(right);
      left.most = Apply(op, {left.most}, Apply("*", right, Exactly(StepOf(left)))).most;
      left.variable.clear();
      return left;
    }
    if (!right.most || IsPointer(left) || IsPointer(right)) return {};
    if (op == "%" || op == "&") return {*right.most - (op == "%" ? 1 : 0)};
    if (!left.most || left.most->term_count() + right.most->term_count() > kMostTerms) return {};
    const Polynomial& a = *left.most;
    const Polynomial& b = *right.most;
    const bool is_exact = left.is_exact && right.is_exact;
    if (op == "+" || op == "|") NoteStep(a + b, NamesLaunch(a, "#g") ? b : a);
    if (op == "+" || op == "|") return {a + b, is_exact};
    if (op == "-") return {right.is_exact ? a - b : a, is_exact};
    if (op == "*") return {a * b, is_exact};
    if ((op == "<<" || op == ">>") && b.Names().empty() && b.ValueAt({}) < 32) {
      return Apply(op == "<<" ? "*" : "/", left, Exactly(std::exp2(b.ValueAt({}))));
    }
    if (op == "/" && b.term_count() == 1 && right.is_exact) return Divide(left, b);
    if (IsAnyOf(op, "< > <= >=") && NamesLaunch(a, "#g") != NamesLaunch(b, "#g")) {
      study_.guards.push_back(NamesLaunch(a, "#g") ? std::pair(a, Shaping(right))
                                                   : std::pair(b, Shaping(left)));
    }
    return {};
  }

  Estimate Divide(const Estimate& whole, const Polynomial& part) {
    const auto over = [&](const Polynomial& value) { return value.Over(part).value_or(value); };
    const Polynomial most = whole.most.value_or(0);
    if (over(most).Names().empty() && most.Names().empty())
      return {std::floor(over(most).ValueAt({})), whole.is_exact};
    if (!whole.is_exact) return {over(most + 1) - 1};
    if ((most - part + 1).term_count() < most.term_count()) return Exactly(over(most - part + 1));
    study_.divisions.emplace_back(most, part);
    return Exactly(over(most));
  }

  // In `blockIdx.x * TILE + threadIdx.x`, a block has TILE threads.
  void NoteStep(const Polynomial& sum, const Polynomial& within_block) {
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      const auto block = sum.FactorOf(GridName(axis)).Over(within_block.FactorOf(BlockName(axis)));
      if (block) study_.axes[axis].fitting_blocks.push_back(*block);
    }
  }

  Estimate Index(Estimate array, const Estimate& index) {
    if (!IsPointer(array)) return array.buffer.empty() ? Estimate() : array;
    for (std::size_t axis = 0; axis < kAxes && array.buffer == kStaticShared; ++axis) {
      const Polynomial most = Number(index).most.value_or(0);
      const auto block = (array.extents[0] - 1 - most.With(BlockName(axis), 0))
                             .Over(most.FactorOf(BlockName(axis)));
      if (block && array.most && (conditions_ == 0 || *block == array.extents[0]))
        study_.axes[axis].fitting_blocks.push_back(*block);
    }
    array = Apply("+", array, index);
    array.extents.erase(array.extents.begin());
    if (IsPointer(array)) return array;
    BufferUse& use = study_.buffers[array.buffer];
    if (array.most && array.buffer != kStaticShared)
      use.ends.push_back(*array.most + array.type.bytes);
    use.is_lost |= !array.most;
    ++use.reads;
    return array;
  }

  void Write(const Estimate& element) {
    if (!element.buffer.empty() && !IsPointer(element))
      study_.buffers[element.buffer].is_written = true;
  }

  // Code that cannot be followed may do anything with a pointer.
  void Lose(const Estimate& value) {
    if (!IsPointer(value)) return;
    BufferUse& use = study_.buffers[value.buffer];
    use.is_lost = use.is_written = true;
    ++use.reads;
  }

  // `op` lies in the body, so its address tells the statement.
  Estimate Assign(const std::string& op, const Estimate& target, const Estimate& value) {
    if (!target.buffer.empty() && !IsPointer(target)) {
      Write(target);
      if (op == "=") --study_.buffers[target.buffer].reads;
    }
    if (!variables_.contains(target.variable)) {
      Lose(value);
      return Number(value);
    }
    Estimate& variable = variables_[target.variable];
    const std::size_t loops = std::min(variable.loops, loops_.size());
    if (op == "=") {
      variable = conditions_ > 0 && variable.most ? Larger(variable, value) : Number(value);
      variable.loops = loops_.size();
    } else if (op[0] == '+' || op[0] == '-') {
      const bool counts = std::ranges::count(loops_, target.variable, &Loop::first) > 0;
      if (counts || op[0] == '-' || !variable.most || !advanced_.insert(&op).second)
        return variable;
      const Estimate steps = {loops == loops_.size() ? 1 : Trips(loops) - 1};
      variable = Apply("+", variable, Apply("*", value, steps));
      variable.loops = loops;
    } else if (std::ranges::count(loops_, target.variable, &Loop::first) == 0 &&
               loops == loops_.size()) {
      variable = Apply(op.substr(0, op.size() - 1), variable, value);
    }
    return variable;
  }

  using Loop = std::pair<std::string, Polynomial>;  // Its counter and its trips.

  Study& study_;
  std::map<std::string, Estimate> variables_;  // Of the function that runs.
  std::map<std::string, Estimate> globals_;    // Also the fields of arguments.
  std::vector<Loop> loops_;
  std::set<const std::string*> advanced_;
  Tokens calls_;
  std::optional<Estimate> returned_;
  int conditions_ = 0;
  int depth_ = 0;
  int steps_ = 0;
};

}  // namespace

void FollowIndices(Study& study) { IndexFollower(study).Follow(); }

}  // namespace tunefleet::starter

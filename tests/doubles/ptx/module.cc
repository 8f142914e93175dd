#include "tests/doubles/ptx/module.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <ranges>

#include "tests/doubles/card.h"
#include "tests/doubles/ptx/instructions.h"
#include "tests/doubles/ptx/tokens.h"

namespace tunefleet::doubles {
namespace {

using Names = std::map<std::string, Operand>;

Names FixedNames() {
  Names names = {{"_", {kSink}},
                 {"%clock", {kClock}},
                 {"%clock64", {kClock}},
                 {"%globaltimer", {kClock}},
                 {"%laneid", {kLane}},
                 {"%warpid", {kWarp}},
                 {"%lanemask_lt", {kLanesBelow}},
                 {"%lanemask_le", {kLanesUpTo}},
                 {"%lanemask_ge", {kLanesFrom}},
                 {"%lanemask_gt", {kLanesAbove}},
                 {"%dynamic_smem_size", {kDynamicBytes}},
                 {"WARP_SZ", {.constant = 32}}};
  for (std::uint32_t axis = 0; axis < 3; ++axis) {
    const std::string suffix = {'.', "xyz"[axis]};
    names["%tid" + suffix] = {kThread + axis};
    names["%ntid" + suffix] = {kBlockShape + axis};
    names["%ctaid" + suffix] = {kBlock + axis};
    names["%nctaid" + suffix] = {kGridShape + axis};
    names["%cluster_nctaid" + suffix] = {kClusterShape + axis};
  }
  return names;
}

// Takes `bytes` at the end of an area, and returns where they start.
std::size_t Reserve(std::size_t& area_bytes, std::size_t bytes, std::size_t alignment) {
  const std::size_t start = (area_bytes + alignment - 1) / alignment * alignment;
  area_bytes = start + bytes;
  return start;
}

class Parser {
 public:
  Parser(std::string_view ptx, DeviceMemory& memory, Module& module)
      : tokens_(ptx), memory_(memory), module_(module) {}

  void ReadModule() {
    while (!tokens_.done()) {
      const std::string_view word = tokens_.Peek();
      if (word == ".global" || word == ".const" || word == ".shared") {
        ReadVariable();
      } else if (word == ".entry" || word == ".func") {
        ReadFunction();
      } else if (tokens_.Take() == ".target") {
        module_.target = tokens_.Take();
      }
    }
  }

 private:
  // Such as ".shared .align 4 .b8 tile[1024]".
  Operand ReadVariable() {
    const std::string space = tokens_.Take();
    std::size_t alignment = 1;
    Type type;
    while (tokens_.Peek().starts_with('.')) {
      const std::string word = tokens_.Take();
      if (word == ".align") alignment = tokens_.TakeNumber();
      if (Type::Named(word.substr(1)).kind != 0) type = Type::Named(word.substr(1));
    }
    alignment = std::max(alignment, type.bytes());
    const std::string name = tokens_.Take();
    Operand variable{.bytes = type.bytes()};
    for (; tokens_.TakeIf("["); tokens_.Take()) {
      variable.bytes *= tokens_.Peek() == "]" ? 0 : tokens_.TakeNumber();
    }
    if (space == ".shared") {
      variable.constant = variable.bytes == 0
                              ? Module::kDynamicSharedStart
                              : Reserve(module_.shared_bytes, variable.bytes, alignment);
    } else if (space == ".local" || space == ".param") {
      variable.constant = Reserve(module_.local_bytes, variable.bytes, alignment);
    } else {
      const DeviceMemory::Block& block = memory_.Allocate(variable.bytes);
      variable.constant = block.start;
      module_.globals[name] = variable;
      ReadInitialValues(block, type);
    }
    return scopes_.back()[name] = variable;
  }

  void ReadInitialValues(const DeviceMemory::Block& block, Type type) {
    std::memset(block.data.get(), 0, block.bytes);
    if (!tokens_.TakeIf("=")) return;
    for (std::size_t at = 0; tokens_.Peek() != ";";) {
      if (SkipMark() || tokens_.TakeIf("generic")) continue;
      const std::uint64_t value = ReadOperand().constant;
      std::memcpy(memory_.At(block.start + at, type.bytes(), CUDA_ERROR_INVALID_IMAGE), &value,
                  type.bytes());
      at += type.bytes();
    }
  }

  std::vector<Operand> ReadParameters() {
    std::vector<Operand> parameters;
    if (!tokens_.TakeIf("(")) return parameters;
    while (!tokens_.TakeIf(")")) {
      parameters.push_back(ReadVariable());
      tokens_.TakeIf(",");
    }
    return parameters;
  }

  void ReadDirective(Function& function) {
    const std::string word = tokens_.Take();
    if (word == ".explicitcluster") function.needs_cluster = true;
    if (word == ".maxclusterrank") function.most_cluster_blocks = tokens_.TakeNumber();
    if (word != ".maxntid" && word != ".reqnctapercluster") return;
    std::array<unsigned, 3> extents = {1, 1, 1};
    for (std::size_t axis = 0; axis == 0 || tokens_.TakeIf(","); ++axis) {
      extents.at(axis) = tokens_.TakeNumber();
    }
    if (word == ".maxntid") {
      function.most_threads = std::uint64_t{extents[0]} * extents[1] * extents[2];
    } else {
      function.cluster = extents;
    }
  }

  void ReadFunction() {
    scopes_.emplace_back();
    Function function{.is_kernel = tokens_.Take() == ".entry", .start = module_.code.size()};
    function.results = ReadParameters();
    const std::string name = tokens_.Take();
    function.parameters = ReadParameters();
    while (tokens_.Peek() != "{" && tokens_.Peek() != ";") ReadDirective(function);
    if (tokens_.Peek() == "{") {
      const std::size_t shared_before = module_.shared_bytes;
      ReadBody();
      function.shared_bytes = module_.shared_bytes - shared_before;
      function.lacks_instructions =
          std::ranges::any_of(module_.code | std::views::drop(function.start), IsUnsupported);
      module_.functions[name] = std::move(function);
    }
    scopes_.pop_back();
  }

  // Labels belong to the braces around them, so those of inner braces are settled first.
  void ReadBody() {
    tokens_.Take();
    scopes_.emplace_back();
    const std::size_t start = module_.code.size();
    std::map<std::string, std::size_t> labels;
    while (!tokens_.TakeIf("}")) {
      const std::string_view word = tokens_.Peek();
      if (word == "{") {
        ReadBody();
      } else if (word == ".reg") {
        ReadRegisters();
      } else if (word == ".shared" || word == ".local" || word == ".param") {
        ReadVariable();
      } else if (word == ";" || word.starts_with('.')) {
        tokens_.SkipPast(";");
      } else if (tokens_.Peek(1) == ":") {
        labels[tokens_.Take()] = module_.code.size();
        tokens_.Take();
      } else {
        module_.code.push_back(ReadInstruction());
      }
    }
    for (Instruction& instruction : module_.code | std::views::drop(start)) {
      if (const auto label = labels.find(instruction.target); label != labels.end()) {
        instruction.variant = label->second;
        instruction.target.clear();
      }
    }
    scopes_.pop_back();
  }

  void ReadRegisters() {
    while (tokens_.Peek().starts_with('.')) tokens_.Take();
    do {
      const std::string name = tokens_.Take();
      if (!tokens_.TakeIf("<")) {
        scopes_.back()[name] = {module_.registers++};
        continue;
      }
      for (std::uint64_t i = tokens_.TakeNumber(); i-- > 0;) {
        scopes_.back()[name + std::to_string(i)] = {module_.registers++};
      }
      tokens_.Take();
    } while (tokens_.TakeIf(","));
  }

  Instruction ReadInstruction() {
    Instruction instruction;
    if (tokens_.TakeIf("@")) instruction.guard = ReadOperand();
    instruction.words = SplitAt('.', tokens_.Take());
    for (const std::string& word : instruction.words) {
      if (Type::Named(word).kind != 0) instruction.source_type = Type::Named(word);
      if (instruction.type.kind == 0) instruction.type = instruction.source_type;
      if (word == "global" || word == "const") instruction.space = Space::kGlobal;
      if (word == "local" || word.starts_with("param")) instruction.space = Space::kLocal;
      if (word.starts_with("shared")) instruction.space = Space::kShared;
    }
    try {
      ReadOperands(instruction);
    } catch (const Rejection&) {  // A special register that only running it has to know.
      tokens_.SkipPast(";");
      instruction.words[0] += " with an unknown operand";
    }
    Bind(instruction);
    return instruction;
  }

  void ReadOperands(Instruction& instruction) {
    const bool jumps = instruction.words[0] == "bra" || instruction.words[0] == "call";
    int depth = 0;
    int commas = 0;
    while (!tokens_.TakeIf(";")) {
      const std::string_view token = tokens_.Peek();
      if (token == "{" || token == "(") ++depth;
      if (token == "}" || token == ")") --depth;
      if (token == "," && depth == 0) ++commas;
      if (SkipMark()) continue;
      if (jumps && depth == 0) {
        instruction.target = tokens_.Take();
        continue;
      }
      instruction.operands.push_back(ReadOperand());
      instruction.reads_clock |= instruction.operands.back().reg == kClock;
      if (commas == 0) ++instruction.first_group;
    }
  }

  bool SkipMark() {
    return std::ranges::any_of(std::array{"{", "}", "(", ")", "[", "]", ",", "|"},
                               [this](const char* mark) { return tokens_.TakeIf(mark); });
  }

  Operand ReadOperand() {
    const bool negated = tokens_.TakeIf("!");
    const std::string_view token = tokens_.Peek();
    Operand operand = token == "-" || (!token.empty() && std::isdigit(token[0]) != 0)
                          ? Operand{.constant = tokens_.TakeNumber()}
                          : Named(tokens_.Take());
    operand.negated = negated;
    if (tokens_.TakeIf("+")) operand.constant += tokens_.TakeNumber();
    return operand;
  }

  [[nodiscard]] Operand Named(const std::string& name) const {
    for (const Names& scope : scopes_ | std::views::reverse) {
      if (const auto known = scope.find(name); known != scope.end()) return known->second;
    }
    throw Rejection{CUDA_ERROR_NOT_SUPPORTED, "does not know the operand " + name};
  }

  Tokens tokens_;
  DeviceMemory& memory_;
  Module& module_;
  std::vector<Names> scopes_ = {FixedNames()};
};

}  // namespace

Type Type::Named(std::string_view name) {
  if (name == "pred") return {'p', 1};
  const int lanes = name.ends_with("16x2") ? 2 : 1;
  if (lanes == 2) name.remove_suffix(2);
  if (name == "bf16") return {'h', 16, lanes};
  for (const int bits : {8, 16, 32, 64}) {
    for (const char kind : {'b', 'u', 's', 'f'}) {
      if (name == kind + std::to_string(bits)) return {kind, bits, lanes};
    }
  }
  return {};
}

bool Instruction::Has(std::string_view word) const {
  return std::ranges::find(words, word) != words.end();
}

Module::Module(std::string_view ptx, DeviceMemory& memory) {
  Parser(ptx, memory, *this).ReadModule();
}

}  // namespace tunefleet::doubles

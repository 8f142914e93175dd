#include "tests/doubles/ptx/instructions.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <span>

#include "tests/doubles/ptx/numbers.h"
#include "tests/doubles/ptx/thread.h"

namespace tunefleet::doubles {
namespace {

void Unsupported(Thread& /*thread*/, const Instruction& in) {
  std::string name;
  for (const std::string& word : in.words) name += (name.empty() ? "" : ".") + word;
  throw Rejection{CUDA_ERROR_NOT_SUPPORTED, "cannot run " + name + " " + in.target};
}

std::uint64_t ValueAt(const std::byte* place, Type type) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, place, type.bytes());
  return ToInteger(bits, type);
}

// Also packs and unpacks, as in "mov.b32 {low, high}, word".
void Move(Thread& thread, const Instruction& in) {
  const std::span<const Operand> to(in.operands.data(), in.first_group);
  const auto from = std::span(in.operands).subspan(in.first_group);
  std::uint64_t whole = 0;
  for (std::size_t i = 0, bits = in.type.bits / from.size(); i < from.size(); ++i) {
    whole |= LowBits(thread.Get(from[i]), bits) << i * bits;
  }
  for (std::size_t i = 0, bits = in.type.bits / to.size(); i < to.size(); ++i) {
    thread.Set(to[i], LowBits(whole >> i * bits, bits));
  }
}

void Select(Thread& thread, const Instruction& in) {
  thread.Set(in.operands[0],
             thread.Get(in.operands[(thread.Get(in.operands[3]) & 1) != 0 ? 1 : 2]));
}

void ConvertAddress(Thread& thread, const Instruction& in) {
  const std::uint64_t window = in.space == Space::kShared  ? kSharedWindow
                               : in.space == Space::kLocal ? kLocalWindow
                                                           : 0;
  thread.Set(in.operands[0], thread.Get(in.operands[1]) + (in.words[1] == "to" ? -window : window));
}

void Load(Thread& thread, const Instruction& in) {
  const std::byte* const place = thread.At(in.space, thread.Get(in.operands[in.first_group]),
                                           in.first_group * in.type.bytes());
  for (std::size_t i = 0; i < in.first_group; ++i) {
    thread.Set(in.operands[i], ValueAt(place + i * in.type.bytes(), in.type));
  }
}

void Store(Thread& thread, const Instruction& in) {
  const std::size_t count = in.operands.size() - 1;
  std::byte* const place = thread.At(in.space, thread.Get(in.operands[0]), count * in.type.bytes());
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t value = thread.Get(in.operands[i + 1]);
    std::memcpy(place + i * in.type.bytes(), &value, in.type.bytes());
  }
}

// "atom" returns the old value; "red" does not.
void Atomic(Thread& thread, const Instruction& in) {
  const auto inputs = std::span(in.operands).subspan(in.words[0] == "atom" ? 1 : 0);
  std::byte* const place = thread.At(in.space, thread.Get(inputs[0]), in.type.bytes());
  const std::uint64_t old = ValueAt(place, in.type);
  const Integer a = ToInteger(old, in.type);
  const Integer b = ToInteger(thread.Get(inputs[1]), in.type);
  if (in.type.lanes > 1 || in.Has("dec")) Unsupported(thread, in);
  std::uint64_t value = b;
  if (in.Has("add")) {
    value = in.type.is_float() ? FromReal(ToReal(a, in.type) + ToReal(b, in.type), in.type) : a + b;
  }
  if (in.Has("min")) value = std::min(a, b);
  if (in.Has("max")) value = std::max(a, b);
  if (in.Has("and")) value = a & b;
  if (in.Has("or")) value = a | b;
  if (in.Has("xor")) value = a ^ b;
  if (in.Has("inc")) value = a >= b ? 0 : a + 1;
  if (in.Has("cas")) value = a == b ? thread.Get(inputs[2]) : old;
  std::memcpy(place, &value, in.type.bytes());
  if (in.words[0] == "atom") thread.Set(in.operands[0], old);
}

// Arrays give the nearest element, and clamp.
std::uint64_t TexelIndex(Thread& thread, const Instruction& in, const Texture& texture) {
  const auto coordinates = std::span(in.operands).subspan(in.first_group + 1);
  if (!in.Has(std::to_string(std::max<std::size_t>(texture.extents.size(), 1)) + "d")) {
    throw Rejection{CUDA_ERROR_ILLEGAL_INSTRUCTION,
                    "found a fetch from a texture of another shape"};
  }
  if (texture.extents.empty()) return LowBits(thread.Get(coordinates[0]), 32);
  std::uint64_t index = 0;
  for (std::size_t axis = texture.extents.size(); axis-- > 0;) {
    const double place = std::fmax(ToReal(thread.Get(coordinates[axis]), {'f', 32}), 0);
    index = index * texture.extents[axis] +
            static_cast<std::uint64_t>(std::fmin(place, texture.extents[axis] - 1));
  }
  return index;
}

void FetchTexel(Thread& thread, const Instruction& in) {
  const auto found = thread.block->memory.textures.find(thread.Get(in.operands[in.first_group]));
  if (found == thread.block->memory.textures.end()) throw Rejection{CUDA_ERROR_ILLEGAL_ADDRESS};
  const Texture& texture = found->second;
  const bool is_float = texture.format == CU_AD_FORMAT_HALF || texture.format == CU_AD_FORMAT_FLOAT;
  const bool is_signed =
      texture.format >= CU_AD_FORMAT_SIGNED_INT8 && texture.format <= CU_AD_FORMAT_SIGNED_INT32;
  const Type type = {is_float    ? 'f'
                     : is_signed ? 's'
                                 : 'u',
                     static_cast<int>(8 * texture.channel_bytes)};
  const std::uint64_t index = TexelIndex(thread, in, texture);
  for (std::size_t i = 0; i < in.first_group; ++i) {
    const std::size_t at = (index * texture.channels + i) * type.bytes();
    std::uint64_t value = 0;
    if (i < texture.channels && at < texture.bytes) {
      value = ValueAt(thread.At(Space::kGlobal, texture.address + at, type.bytes()), type);
    }
    if (is_float) {
      value = FromReal(ToReal(value, type), {'f', 32});
    } else if (!texture.as_integer && type.bits < 32) {
      const auto most = static_cast<double>(LowBits(~0ULL, type.bits - (is_signed ? 1 : 0)));
      value = FromReal(static_cast<double>(ToInteger(value, type)) / most, {'f', 32});
    }
    thread.Set(in.operands[i], value);
  }
}

void CopyLocal(Thread& thread, const Operand& to, const Operand& from) {
  std::memcpy(&thread.local[to.constant], &thread.local[from.constant],
              std::min(to.bytes, from.bytes));
}

// Prints the format as it stands.
void Print(Thread& thread, const Operand& format) {
  std::uint64_t address = ValueAt(&thread.local[format.constant], {'b', 64});
  for (std::byte c; (c = *thread.At(Space::kGeneric, address, 1)) != std::byte{0}; ++address) {
    std::putchar(std::to_integer<int>(c));
  }
  std::fflush(stdout);
}

void Call(Thread& thread, const Instruction& in) {
  if (in.target == "__assertfail") throw Rejection{CUDA_ERROR_ASSERT};
  if (in.target == "vprintf") return Print(thread, in.operands[in.first_group]);
  const Module& module = thread.block->module;
  const auto callee = module.functions.find(in.target);
  const auto is_callee = [&](std::size_t back) {
    return module.code[back - 1].target == in.target;
  };
  if (callee == module.functions.end() || std::ranges::any_of(thread.returns, is_callee)) {
    Unsupported(thread, in);
  }
  const std::vector<Operand>& parameters = callee->second.parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    CopyLocal(thread, parameters[i], in.operands[in.first_group + i]);
  }
  thread.returns.push_back(thread.next);
  thread.next = callee->second.start;
}

void Return(Thread& thread, const Instruction& in) {
  if (thread.returns.empty() || in.words[0] == "exit") {
    thread.state = Thread::State::kDone;
    return;
  }
  thread.next = thread.returns.back();
  thread.returns.pop_back();
  const Instruction& call = thread.last();
  const Function& callee = thread.block->module.functions.at(call.target);
  if (call.first_group > 0) CopyLocal(thread, call.operands[0], callee.results[0]);
}

void AwaitWarp(Thread& thread, const Instruction& /*in*/) {
  thread.state = Thread::State::kAtWarpStep;
}

void AwaitBlock(Thread& thread, const Instruction& in) {
  if (in.Has("warp")) return AwaitWarp(thread, in);
  if (in.operands.size() != (in.Has("red") ? 3 : 1)) Unsupported(thread, in);
  thread.state = Thread::State::kAtBarrier;
}

void Sleep(Thread& thread, const Instruction& in) {
  thread.slept_ns += LowBits(thread.Get(in.operands[0]), 32);
}

void DoNothing(Thread& /*thread*/, const Instruction& /*in*/) {}

struct Behaviour {
  std::string_view name;
  void (*execute)(Thread&, const Instruction&);
};

constexpr auto kBehaviours = std::to_array<Behaviour>({
    {"mov", Move},
    {"selp", Select},
    {"cvta", ConvertAddress},
    {"ld", Load},
    {"ldu", Load},
    {"st", Store},
    {"atom", Atomic},
    {"red", Atomic},
    {"tex", FetchTexel},
    {"bra", [](Thread& thread, const Instruction& in) { thread.next = in.variant; }},
    {"call", Call},
    {"ret", Return},
    {"exit", Return},
    {"trap", [](Thread&, const Instruction&) { throw Rejection{CUDA_ERROR_LAUNCH_FAILED}; }},
    {"bar", AwaitBlock},
    {"barrier", AwaitBlock},
    {"shfl", AwaitWarp},
    {"vote", AwaitWarp},
    {"redux", AwaitWarp},
    {"activemask", AwaitWarp},
    {"nanosleep", Sleep},
    {"membar", DoNothing},
    {"fence", DoNothing},
    {"prefetch", DoNothing},
});

std::byte* Within(std::vector<std::byte>& area, std::uint64_t offset, std::size_t bytes) {
  if (offset > area.size() || bytes > area.size() - offset) {
    throw Rejection{CUDA_ERROR_ILLEGAL_ADDRESS};
  }
  return &area[offset];
}

}  // namespace

std::byte* Thread::At(Space space, std::uint64_t address, std::size_t bytes) {
  if ((address & (bytes - 1)) != 0) throw Rejection{CUDA_ERROR_MISALIGNED_ADDRESS};
  const std::uint64_t offset = LowBits(address, 32);
  if (space == Space::kGeneric && address - offset == kSharedWindow) space = Space::kShared;
  if (space == Space::kGeneric && address - offset == kLocalWindow) space = Space::kLocal;
  if (space == Space::kLocal) return Within(local, offset, bytes);
  if (space == Space::kShared) {
    return offset < Module::kDynamicSharedStart
               ? Within(block->shared, offset, bytes)
               : Within(block->dynamic_shared, offset - Module::kDynamicSharedStart, bytes);
  }
  const DeviceMemory::Block* const found = block->memory.Find(address, bytes);
  if (found == nullptr) throw Rejection{CUDA_ERROR_ILLEGAL_ADDRESS};
  block->read_host_memory |= found->on_host;
  return found->data.get() + (address - found->start);
}

bool IsUnsupported(const Instruction& instruction) { return instruction.execute == Unsupported; }

void Bind(Instruction& instruction) {
  const auto* const known = std::ranges::find(kBehaviours, instruction.words[0], &Behaviour::name);
  if (known != kBehaviours.end() && !instruction.Has("b128")) {
    instruction.execute = known->execute;
  } else if (!BindArithmetic(instruction)) {
    instruction.execute = Unsupported;
  }
}

}  // namespace tunefleet::doubles

#include "core/expr/sequence.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/expr/arithmetic.h"

namespace tunefleet::expr {
namespace {

bool StartsCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80U; }

std::span<const Operand> CharactersOf(std::string_view text, Workspace& workspace) {
  const std::span<Operand> characters =
      workspace.NewItems(static_cast<std::uint64_t>(std::ranges::count_if(text, StartsCharacter)));
  for (Operand& character : characters) {
    std::size_t length = 1;
    while (length < text.size() && !StartsCharacter(text[length])) ++length;
    character = Operand::Text(text.substr(0, length));
    text.remove_prefix(length);
  }
  return characters;
}

// How many of start, start + step, ... come before stop.
std::uint64_t CountSteps(std::int64_t start, std::int64_t stop, std::int64_t step) {
  if (step > 0 ? start >= stop : start <= stop) return 0;
  const auto distance = static_cast<std::uint64_t>(std::max(start, stop)) -
                        static_cast<std::uint64_t>(std::min(start, stop));
  const auto stride = static_cast<std::uint64_t>(step);
  return (distance - 1) / (step > 0 ? stride : -stride) + 1;
}

Operand RangeOf(Operand start, Operand step, std::uint64_t length, Workspace& workspace) {
  if (!std::in_range<std::int64_t>(length)) throw Overflow();
  const std::span<Operand> parts = workspace.NewItems(3);
  parts[0] = start;
  parts[1] = step;
  parts[2] = Operand::Integer(static_cast<std::int64_t>(length));
  return Operand::Items(parts, Operand::Kind::kRange);
}

Operand JoinStrings(std::span<const Operand> strings, Workspace& workspace) {
  std::size_t bytes = 0;
  for (const Operand string : strings) bytes += string.text().size();
  const std::span<char> text = workspace.NewText(bytes);
  auto end = text.begin();
  for (const Operand string : strings) end = std::ranges::copy(string.text(), end).out;
  return Operand::Text({text.data(), text.size()});
}

Operand Concatenate(Operand left, Operand right, Workspace& workspace) {
  if (left.kind() == Operand::Kind::kString) return JoinStrings(std::array{left, right}, workspace);
  const std::span<Operand> items = workspace.NewItems(left.items().size() + right.items().size());
  std::ranges::copy(right.items(), std::ranges::copy(left.items(), items.begin()).out);
  return Operand::Items(items, left.kind());
}

Operand Repeat(Operand sequence, std::int64_t times, Workspace& workspace) {
  // Any larger count is past the limits as well, unless the sequence is empty.
  const auto count = static_cast<std::uint64_t>(
      std::clamp<std::int64_t>(times, 0, std::numeric_limits<std::int32_t>::max()));
  const auto fill = [](const auto& pattern, auto whole) {
    for (auto end = whole.begin(); end != whole.end();) end = std::ranges::copy(pattern, end).out;
    return whole;
  };
  if (sequence.kind() == Operand::Kind::kString) {
    const auto text = fill(sequence.text(), workspace.NewText(sequence.text().size() * count));
    return Operand::Text({text.data(), text.size()});
  }
  return Operand::Items(fill(sequence.items(), workspace.NewItems(sequence.items().size() * count)),
                        sequence.kind());
}

bool CanBeJoined(Operand operand) {
  return operand.kind() == Operand::Kind::kString || operand.kind() == Operand::Kind::kList ||
         operand.kind() == Operand::Kind::kTuple;
}

}  // namespace

Sequence::Sequence(Operand operand, Workspace& workspace)
    : is_range_(operand.kind() == Operand::Kind::kRange) {
  if (!is_range_ && !CanBeJoined(operand)) {
    throw BadInput(fmt::format("expected a list or a string, not {}", operand.type_name()));
  }
  items_ = operand.kind() == Operand::Kind::kString ? CharactersOf(operand.text(), workspace)
                                                    : operand.items();
  size_ = is_range_ ? items_[2].integer() : std::ssize(items_);
}

Operand Sequence::operator[](std::int64_t index) const {
  const auto position = static_cast<std::uint64_t>(index);
  if (!is_range_) return items_[position];
  // The item fits 64 bits, though the product may wrap on the way there.
  const auto start = static_cast<std::uint64_t>(items_[0].integer());
  const auto step = static_cast<std::uint64_t>(items_[1].integer());
  return Operand::Integer(static_cast<std::int64_t>(start + step * position));
}

Operand MakeRange(std::int64_t start, std::int64_t stop, std::int64_t step, Workspace& workspace) {
  if (step == 0) throw BadInput("the step of a range is zero");
  return RangeOf(Operand::Integer(start), Operand::Integer(step), CountSteps(start, stop, step),
                 workspace);
}

Operand IndexOf(Operand sequence, Operand index, Workspace& workspace) {
  const Sequence items(sequence, workspace);
  const std::int64_t position = RequireInteger(index, "an index");
  if (position < -items.size() || position >= items.size()) {
    throw BadInput(fmt::format("index {} is out of range for a {} of length {}", position,
                               sequence.type_name(), items.size()));
  }
  return items[position < 0 ? position + items.size() : position];
}

Operand SliceOf(Operand sequence, const SliceBounds& bounds, Workspace& workspace) {
  const Sequence items(sequence, workspace);
  const std::int64_t step = bounds.step.value_or(1);
  if (step == 0) throw BadInput("the step of a slice is zero");
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = items.size() + lowest;
  const auto position = [&](std::optional<std::int64_t> bound, std::int64_t otherwise) {
    if (!bound) return otherwise;
    return std::clamp(*bound < 0 ? *bound + items.size() : *bound, lowest, highest);
  };
  const std::int64_t start = position(bounds.start, step > 0 ? lowest : highest);
  const std::uint64_t length =
      CountSteps(start, position(bounds.stop, step > 0 ? highest : lowest), step);

  if (sequence.kind() == Operand::Kind::kRange) {
    const Operand stride = ApplyToNumbers(Operator::kMultiply, sequence.items()[1],
                                          Operand::Integer(length > 1 ? step : 1));
    return RangeOf(items[start], stride, length, workspace);
  }
  const std::span<Operand> slice = workspace.NewItems(length);
  for (std::int64_t i = 0; Operand & item : slice) item = items[start + step * i++];
  return sequence.kind() == Operand::Kind::kString ? JoinStrings(slice, workspace)
                                                   : Operand::Items(slice, sequence.kind());
}

Operand Apply(Operator op, Operand left, Operand right, Workspace& workspace) {
  if (left.is_number() && right.is_number()) return ApplyToNumbers(op, left, right);
  if (op == Operator::kAdd && left.kind() == right.kind() && CanBeJoined(left)) {
    return Concatenate(left, right, workspace);
  }
  if (op == Operator::kMultiply) {
    if (CanBeJoined(left) && right.is_integer()) return Repeat(left, right.integer(), workspace);
    if (CanBeJoined(right) && left.is_integer()) return Repeat(right, left.integer(), workspace);
  }
  throw WrongTypes(op, left, right);
}

std::int64_t RequireInteger(Operand operand, std::string_view role) {
  if (operand.is_integer()) return operand.integer();
  throw BadInput(fmt::format("{} must be an integer, not {}{}", role, operand.type_name(),
                             operand.is_number() ? "; divide with // or use int()" : ""));
}

}  // namespace tunefleet::expr

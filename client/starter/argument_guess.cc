#include "client/starter/argument_guess.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tunefleet::starter {
namespace {

constexpr std::int64_t kLargestSize = 1 << 20;
constexpr std::int64_t kSmallestSize = 32;
constexpr double kMostElements = 3 << 20;
constexpr double kMostSharedBytes = 32 << 10;
constexpr double kDataValues = 256;  // Above every random integer.

// How often the innermost loop's body may run. All but CUDA may run on a CPU.
double MostWork(const Study& study) { return study.language == "cuda" ? 1 << 28 : 1 << 26; }

class ArgumentGuesser {
 public:
  ArgumentGuesser(Study& study, const LaunchGuess& launch) : study_(study), launch_(launch) {}

  ArgumentGuess Guess() && {
    ChooseSizes();
    for (const Variable& parameter : study_.kernel.parameters) AddParameter(parameter);
    for (const Variable& global : study_.outline.globals) {
      if (!Mentions(global.type, {"__constant__"}) || !study_.reached.contains(global.name) ||
          !study_.behavior.buffers.contains(global.name)) {
        continue;
      }
      if (const auto type = study_.types.Find(global.type)) AddBuffer(global, *type);
    }
    if (study_.language == "cuda" && DynamicSharedBytes() != 0) {
      guess_.shared_bytes = DynamicSharedBytes().Text();
    }
    return std::move(guess_);
  }

 private:
  [[nodiscard]] double Typical(const Polynomial& value) const {
    return value.ValueAt(study_.Baseline());
  }

  // The same for every config, unless a config writes one value for each block or the like.
  [[nodiscard]] Polynomial ForEveryConfig(Polynomial size) const {
    for (const Knob& knob : study_.knobs) {
      if (knob.role != Knob::Role::kParameter || size.DividesBy(knob.name)) continue;
      size = size.With(knob.name, static_cast<double>(knob.values.back()));
    }
    return size;
  }

  [[nodiscard]] static bool IsUnsure(const BufferUse& use) {
    return use.has_unknown_index ||
           std::ranges::any_of(use.ends, [](const Polynomial& end) { return end.Has(kDataName); });
  }

  [[nodiscard]] Polynomial SizeOf(const BufferUse& use, bool is_declared = false) const {
    std::vector<Polynomial> ends = use.ends;
    if (IsUnsure(use) && !is_declared) {
      ends.push_back(use.lanes * (use.is_shared ? launch_.BlockThreads() : launch_.points));
    }
    if (is_declared && !ends.empty()) return ends.front();
    // Compared at a size that dwarfs any block, so that the choice holds as the size grows.
    Numbers large = study_.Baseline();
    for (const Knob& knob : study_.knobs) {
      if (knob.role == Knob::Role::kSize) large[knob.name] = kLargestSize;
    }
    Polynomial size = use.lanes;
    for (const Polynomial& end : ends) {
      Polynomial candidate = RoundedUp(launch_.Resolve(end).With(kDataName, kDataValues));
      if (!use.is_shared) candidate = ForEveryConfig(candidate);
      if (candidate.ValueAt(large) > size.ValueAt(large)) size = candidate;
    }
    return size;
  }

  [[nodiscard]] Polynomial DynamicSharedBytes() const {
    Polynomial bytes;
    for (const auto& [name, use] : study_.behavior.buffers) {
      if (!use.is_shared || (use.ends.empty() && !use.has_unknown_index)) continue;
      bytes = bytes + SizeOf(use) * static_cast<double>(use.element_bytes);
    }
    return bytes;
  }

  [[nodiscard]] bool IsModest(std::int64_t size) const {
    Polynomial threads = launch_.BlockThreads();
    for (std::size_t axis = 0; axis < kAxes; ++axis)
      threads = threads * Polynomial::Of(GridName(axis));
    // What the size has no bearing on cannot be helped by a smaller one.
    const auto exceeds = [&](const Polynomial& amount, double limit) {
      const Polynomial resolved = launch_.Resolve(amount).With(kDataName, kDataValues);
      return study_.NamesAny(resolved, Knob::Role::kSize) && Typical(resolved) > limit;
    };
    const auto is_too_narrow = [&](const Variable& parameter) {
      const Knob* knob = study_.FindKnob(NameInJob(parameter.name));
      const std::optional<SourceType> type = study_.types.Find(parameter.type);
      return knob != nullptr && knob->role == Knob::Role::kSize && type &&
             !HoldsInteger(type->element, size);
    };
    return !exceeds(threads, 4 * kMostElements) &&
           !exceeds(DynamicSharedBytes(), kMostSharedBytes) &&
           !exceeds(study_.behavior.shared_bytes, kMostSharedBytes) &&
           std::ranges::none_of(study_.kernel.parameters, is_too_narrow) &&
           std::ranges::none_of(study_.behavior.repeats,
                                [&](const Polynomial& repeats) {
                                  return exceeds(threads * repeats, MostWork(study_));
                                }) &&
           std::ranges::none_of(study_.behavior.buffers, [&](const auto& entry) {
             return exceeds(SizeOf(entry.second), kMostElements);
           });
  }

  void SetSizes(std::int64_t size) {
    for (Knob& knob : study_.knobs) {
      if (knob.role == Knob::Role::kSize) knob.value = size;
    }
  }

  void ChooseSizes() {
    std::int64_t size = kLargestSize;
    for (SetSizes(size); size > kSmallestSize && !IsModest(size);) SetSizes(size /= 2);
    for (const AxisGuess& axis : launch_.axes) {
      const double step = Typical(axis.per_block);
      if (axis.is_guarded || !(step >= 1 && step <= kLargestSize)) continue;
      SetSizes(size = std::llround(std::ceil(static_cast<double>(size) / step) * step));
    }
  }

  std::string NewName(const Variable& variable) {
    std::string name =
        variable.name.empty() ? fmt::format("argument_{}", guess_.lines.size()) : variable.name;
    while (!names_.insert(name).second) name += '_';
    return YamlText(name);
  }

  static std::string TypeText(const SourceType& type) {
    return type.name.empty() ? std::string(NameOf(type.element)) : NameInJob(type.name);
  }

  void Refuse(const Variable& parameter, std::string_view cause) {
    guess_.problems.push_back(fmt::format("the parameter {} {}", parameter.name, cause));
    guess_.lines.push_back(
        {fmt::format("  - {{name: {}}}", NewName(parameter)), fmt::format("TODO: it {}", cause)});
  }

  void AddParameter(const Variable& parameter) {
    const bool is_image = Mentions(parameter.type, {"image1d_buffer_t", "image2d_t", "image3d_t"});
    if (Mentions(parameter.type, {"cudaTextureObject_t"}) ||
        (is_image && !Mentions(parameter.type, {"write_only", "__write_only"}))) {
      return AddTexture(parameter);
    }
    std::optional<SourceType> type = study_.types.Find(parameter.type);
    if (Mentions(parameter.type, {"void"})) type = SourceType{};
    if (!type) {
      return Refuse(parameter, fmt::format("has the type {}, which a job cannot make; pass numbers "
                                           "and arrays of a known size",
                                           TextOf(parameter.type)));
    }
    const int stars = parameter.stars + type->stars + (parameter.extents.empty() ? 0 : 1);
    if (stars > 1) return Refuse(parameter, "points to pointers; pass one flat buffer");
    if (stars == 1) return AddBuffer(parameter, *type);
    if (parameter.is_reference)
      return Refuse(parameter, "is a reference; pass a value or a pointer");
    AddScalar(parameter, *type);
  }

  void AddScalar(const Variable& parameter, SourceType type) {
    if (type.lanes == 2 && type.element == ElementType::kFloat32) type = {ElementType::kComplex64};
    if (type.lanes == 2 && type.element == ElementType::kFloat64) type = {ElementType::kComplex128};
    if (type.lanes != 1) {
      return Refuse(parameter, "is a vector or a struct; pass its fields one by one");
    }
    std::string value = IsComplex(type.element)   ? "[0.5, 0.5]"
                        : IsInteger(type.element) ? "1"
                                                  : "0.5";
    const Knob* knob = study_.FindKnob(NameInJob(parameter.name));
    const bool is_named = knob != nullptr && knob->role != Knob::Role::kNone;
    if (is_named) value = YamlText(knob->name);
    guess_.lines.push_back({fmt::format("  - {{name: {}, type: {}, value: {}}}", NewName(parameter),
                                        TypeText(type), value),
                            is_named ? "" : "GUESS: the value"});
  }

  void AddTexture(const Variable& parameter) {
    const auto uses = [&](std::string_view image, const std::string& call) {
      return Mentions(parameter.type, {image}) || study_.reached.contains(call);
    };
    const std::size_t count = uses("image3d_t", "tex3D") ? 3 : uses("image2d_t", "tex2D") ? 2 : 1;
    Polynomial size = 1;
    std::vector<std::string> shape;
    for (std::size_t axis = 0; axis < count; ++axis) {
      const Polynomial extent = count == 1                   ? launch_.points
                                : axis < launch_.axes.size() ? launch_.axes[axis].extent
                                                             : 1;
      size = size * extent;
      shape.push_back(extent.Text());
    }
    guess_.lines.push_back(
        {fmt::format("  - {{name: {}, type: float32, size: {}, memory: texture, shape: {}}}",
                     NewName(parameter), YamlText(size.Text()), YamlList(shape)),
         "GUESS: the type and the shape"});
  }

  void AddBuffer(const Variable& variable, const SourceType& type) {
    const auto found = study_.behavior.buffers.find(variable.name);
    const BufferUse use = found == study_.behavior.buffers.end() ? BufferUse{} : found->second;
    const bool is_symbol = Mentions(variable.type, {"__constant__"});
    const Polynomial size = SizeOf(use, is_symbol);
    std::string text = fmt::format("  - {{name: {}, type: {}, size: {}", NewName(variable),
                                   TypeText(type), YamlText(size.Text()));
    std::string comment =
        IsUnsure(use) ? "GUESS: the size, as its indices could not be followed" : "";
    if (use.is_shared) {
      text += ", memory: local";
    } else if (is_symbol) {
      text += ", symbol: " + YamlText(variable.name);
    } else if (use.is_written) {
      text += use.reads == 0 && !use.is_added_to ? ", access: write" : ", access: read_write";
      if (use.reads == 0 && use.is_added_to) text += ", fill: 0";
      if (study_.NamesAny(size, Knob::Role::kParameter)) {
        text += ", compare: sum";
        comment = "GUESS: these are partial sums, since their number depends on the config";
      }
    }
    if (type.is_opaque && (!use.is_written || use.reads != 0)) {
      text += ", fill: 0";
      comment = "GUESS: a struct, as bytes; give real ones in a `file`";
    }
    guess_.lines.push_back({text + '}', comment});
  }

  Study& study_;
  const LaunchGuess& launch_;
  ArgumentGuess guess_;
  std::set<std::string> names_;
};

}  // namespace

ArgumentGuess GuessArguments(Study& study, const LaunchGuess& launch) {
  return ArgumentGuesser(study, launch).Guess();
}

std::string SourceNameOf(ElementType type) {
  static const std::map<ElementType, std::string> kNames = {{ElementType::kFloat64, "double"},
                                                            {ElementType::kInt32, "int"},
                                                            {ElementType::kInt64, "long"},
                                                            {ElementType::kUint32, "unsigned"},
                                                            {ElementType::kUint64, "size_t"}};
  return kNames.contains(type) ? kNames.at(type) : "float";
}

}  // namespace tunefleet::starter

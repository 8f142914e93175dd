#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "client/formats/t1.h"
#include "core/expr/evaluator.h"
#include "core/identity/sha256.h"
#include "core/job/checks.h"
#include "core/job/element_type.h"
#include "core/job/limits.h"
#include "core/wire/values.h"

namespace tunefleet::formats {
namespace {

constexpr double kKttTolerance = 1e-4;
constexpr std::int64_t kMaxComputedReferenceBytes = std::int64_t{2} << 30;

// `float4` is four of float32, and `custom` is its TypeSize in bytes.
struct T1Type {
  ElementType element = ElementType::kUint8;
  std::int64_t lanes = 1;
  bool is_custom = false;
};

T1Type ReadT1Type(const Field& item) {
  const Field field = item.Get("Type");
  const std::string name = field.AsWord();
  if (name == "custom") {
    const Field size = item.Get("TypeSize");
    if (size.AsInt32() < 1) size.RefuseAsNot("a number of bytes");
    return {.lanes = size.AsInt32(), .is_custom = true};
  }
  std::optional<T1Type> type;
  if (const auto element = ElementTypeNamed(name)) type = {.element = *element};
  for (const std::string_view part : {"half", "float", "double"}) {
    for (const int lanes : {2, 4, 8, 16}) {
      // The name float16 is a vector's here, as in OpenCL.
      if (name == fmt::format("{}{}", part, lanes)) type = {ElementTypeNamed(part).value(), lanes};
    }
  }
  if (!type) field.RefuseAsNot("a type such as float, double, half, int32, uint8 or float4");
  const auto bytes = static_cast<std::int64_t>(BytesOf(type->element)) * type->lanes;
  if (const auto size = item.Find("TypeSize"); size && size->AsInteger() != bytes) {
    size->Refuse(fmt::format("{} has {} bytes, not {}", name, bytes, size->AsInteger()));
  }
  return *type;
}

std::string FillTypeOf(const Field& item) {
  const std::optional<Field> field = item.Find("FillType");
  return field ? field->AsWord() : "constant";
}

std::string FillValueOf(const Field& item) {
  const std::optional<Field> field = item.Find("FillValue");
  return field ? field->AsExpression() : "0";
}

std::string DataPathOf(const Field& item) {
  std::string path = item.Get("DataSource").AsText();
  std::ranges::replace(path, '\\', '/');
  return EscapePlaceholders(path);
}

// What a Size may name. A parameter stands for the list of its values.
Scope ScopeOfSizes(const T1Reading& t1) {
  Scope scope;
  for (const v1::Parameter& parameter : t1.job.parameters()) {
    std::vector<Value> values;
    for (const v1::Value& value : parameter.values()) values.push_back(FromProto(value));
    scope.SetList(parameter.name(), std::move(values));
  }
  if (const auto field = t1.problem_size()) {
    std::vector<Value> extents;
    for (const Field& item : field->Items()) extents.push_back(item.AsValue());
    if (field->is_list()) {
      scope.SetList("ProblemSize", std::move(extents));
    } else {
      scope.Set("ProblemSize", extents.front());
    }
  }
  return scope;
}

class T1Arguments {
 public:
  explicit T1Arguments(const T1Reading& t1) : t1_(t1), sizes_(ScopeOfSizes(t1)) {}

  void Add(const Field& item) {
    const T1Type type = ReadT1Type(item);
    const Field memory = item.Get("MemoryType");
    const std::string kind = memory.AsWord();
    if (kind == "local" && t1_.is_cuda()) return AddSharedMemory(item, type);
    const std::optional<Field> name = item.Find("Name");
    v1::Argument& argument = NewArgument(item, name ? name->AsText() : "");
    if (name) positions_.emplace(name->AsText(), t1_.job.arguments().size() - 1);
    argument.set_type(std::string(NameOf(type.element)));
    if (kind == "local") {
      argument.set_memory(v1::MEMORY_LOCAL);
      argument.set_size(std::to_string(CountOf(item, type)));
    } else if (kind == "scalar" || (kind == "symbol" && !item.Find("Size"))) {
      ReadScalar(item, type, argument);
    } else if (kind == "vector" || kind == "symbol") {
      ReadBuffer(item, type, argument);
    } else {
      memory.RefuseAsNot("Scalar, Vector, Local or Symbol");
    }
    // OpenCL has no symbols: its constant memory is passed as any other.
    const std::optional<Field> copied = item.Find("MemType");
    if (copied && copied->AsWord() != "constant") t1_.Warn(*copied, "only Constant has an effect");
    const bool is_copied = copied && copied->AsWord() == "constant";
    if (!t1_.is_cuda() || (kind != "symbol" && !is_copied)) return;
    const std::string symbol = item.Get("Name").AsText();
    v1::Argument& constant = kind == "symbol" ? argument : NewCopy(item, argument);
    constant.set_symbol(symbol);
    constant.clear_access();
  }

  // `target` names the argument that `item` describes the right contents of.
  void AddReference(const Field& item, const Field& target) {
    const auto position = positions_.find(target.AsText());
    if (position == positions_.end()) target.RefuseAsNot("the Name of one of the Arguments");
    v1::Argument& argument = *t1_.job.mutable_arguments(position->second);
    if (!argument.value().empty()) target.Refuse("a scalar cannot be an output");
    argument.set_access(v1::ACCESS_READ_WRITE);
    argument.clear_compare();
    (void)item.Find("Name");
    const std::string fill = FillTypeOf(item);
    if (fill != "binaryraw" && fill != "constant" && fill != "generator") {
      item.Get("FillType").RefuseAsNot("a reference that is Constant, Generator or BinaryRaw");
    }
    item.StandFor("verify.expected." + argument.name());
    (*t1_.job.mutable_verify()->mutable_expected())[argument.name()] =
        fill == "binaryraw" ? DataPathOf(item) : ComputeReference(item, argument);
    ReadTolerance(item, argument);
  }

 private:
  // Under a name that is like `wanted`, and that no other has.
  v1::Argument& NewArgument(const Field& item, std::string wanted) {
    const int position = t1_.job.arguments().size();
    item.StandFor(job_checks::ItemField("arguments", position));
    std::ranges::replace_if(wanted, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    if (wanted.empty()) wanted = std::to_string(position);
    if (!IsExpressionName(wanted + '_')) wanted.insert(0, "argument_");
    while (std::ranges::count(t1_.job.arguments(), wanted, &v1::Argument::name) > 0) wanted += '_';
    v1::Argument& argument = *t1_.job.add_arguments();
    argument.set_name(wanted);
    return argument;
  }

  v1::Argument& NewCopy(const Field& item, const v1::Argument& original) {
    v1::Argument& copy = NewArgument(item, original.name() + "_symbol");
    const std::string name = copy.name();
    copy = original;
    copy.set_name(name);
    return copy;
  }

  [[nodiscard]] std::int64_t CountOf(const Field& item, const T1Type& type) const {
    const Field field = item.Get("Size");
    const Expression size(field.AsExpression(), field.path(), "Size");
    size.RequireNames(sizes_.Names());
    double count = 0;
    try {
      count = size.EvaluateNumber(sizes_);
    } catch (const Error& error) {
      if (std::ranges::none_of(size.names(), [&](auto& name) { return t1_.HasParameter(name); })) {
        throw;
      }
      throw BadInput(fmt::format("{}; in a Size a parameter stands for the list of its values, so "
                                 "write max(NAME)",
                                 error.what()),
                     field.path());
    }
    if (!(count >= 0 && count * static_cast<double>(type.lanes) <= kMaxBufferBytes)) {
      field.Refuse(fmt::format("a buffer cannot have {} elements", count));
    }
    return static_cast<std::int64_t>(count) * type.lanes;
  }

  void AddSharedMemory(const Field& item, const T1Type& type) const {
    const auto bytes = CountOf(item, type) * static_cast<std::int64_t>(BytesOf(type.element));
    std::string& total = *t1_.job.mutable_launch()->mutable_shared_bytes();
    total = total.empty() ? std::to_string(bytes) : fmt::format("({}) + {}", total, bytes);
  }

  static void ReadScalar(const Field& item, const T1Type& type, v1::Argument& argument) {
    if (FillTypeOf(item) != "constant") item.Get("FillType").RefuseAsNot("Constant, for a scalar");
    (void)item.Find("AccessType");  // It is passed by value.
    const std::string value = item.Get("FillValue").AsExpression();
    argument.set_value(value);
    if (type.lanes == 1 && !type.is_custom) return;
    if (type.lanes != 2 || BytesOf(type.element) < sizeof(float)) {
      item.Get("Type").Refuse("of the vector types, only float2 and double2 can be scalars here");
    }
    argument.set_type(type.element == ElementType::kFloat32 ? "complex64" : "complex128");
    argument.set_value(fmt::format("[{0}, {0}]", value));
  }

  void ReadBuffer(const Field& item, const T1Type& type, v1::Argument& argument) const {
    // Both tuners fill a WriteOnly buffer too, and kernels count on that.
    const std::optional<Field> access = item.Find("AccessType");
    const std::optional<Field> output = item.Find("Output");
    const std::string word = access ? access->AsWord() : "readwrite";
    if (access && word != "readonly" && word != "writeonly" && word != "readwrite") {
      access->RefuseAsNot("ReadOnly, WriteOnly or ReadWrite");
    }
    const bool is_marked = output && AsNumber(output->AsValue()).value_or(0) != 0;
    argument.set_access(word == "readonly" && !is_marked ? v1::ACCESS_READ : v1::ACCESS_READ_WRITE);
    // Beside references, the other buffers are compared with the baseline's unless the file
    // objects.
    if (output && !is_marked && argument.access() != v1::ACCESS_READ &&
        (t1_.kernel.Find("ReferenceArguments") || t1_.kernel.Find("ReferenceData"))) {
      argument.set_compare(v1::COMPARE_NONE);
    }

    const std::string fill = FillTypeOf(item);
    if (fill != "binaryraw" || item.Find("Size")) {
      argument.set_size(std::to_string(CountOf(item, type)));
    }
    if (fill == "binaryraw") return argument.set_file(DataPathOf(item));
    if (type.is_custom && (fill != "constant" || AsNumber(ValueFromText(FillValueOf(item))) != 0)) {
      item.Get("Type").Refuse("a custom type can only be filled with 0, or from a BinaryRaw file");
    }
    if (fill == "constant") return argument.set_fill_expression(FillValueOf(item));
    if (fill == "random") return ReadRandom(item, type, argument);
    if (fill != "generator") {
      item.Get("FillType")
          .Refuse(
              "only Constant, Random, Generator and BinaryRaw can be filled here; save the "
              "elements with NumPy's tofile(), as BinaryRaw");
    }
    argument.set_fill_expression(item.Get("DataSource").AsExpression());
  }

  void ReadRandom(const Field& item, const T1Type& type, v1::Argument& argument) const {
    const std::optional<Field> given_seed = item.Find("RandomSeed");
    const std::int64_t seed = given_seed ? given_seed->AsInteger() : t1_.job.arguments().size();
    const std::optional<Field> end = item.Find("FillValue");
    if (t1_.problem_size() && !IsInteger(type.element)) {
      return argument.set_fill_expression(fmt::format("normal(i, {})", seed));
    }
    if (end && end->AsDouble() == 0) return argument.set_fill_expression("0");
    v1::RandomFill& fill = *argument.mutable_fill_random();
    fill.set_seed(static_cast<std::uint64_t>(seed));
    if (!end || type.element == ElementType::kBool) return;
    const std::string bound = IsInteger(type.element) ? fmt::format("ceil({})", end->AsExpression())
                                                      : end->AsExpression();
    fill.set_low(end->AsDouble() < 0 ? bound : "0");
    fill.set_high(end->AsDouble() < 0 ? "0" : bound);
  }

  // A job's expected outputs are data, so this makes the data. Returns its name.
  [[nodiscard]] std::string ComputeReference(const Field& item, const v1::Argument& target) const {
    if (target.size().empty()) item.Refuse("its target needs a Size");
    const ElementType type = ElementTypeNamed(target.type()).value();
    const std::int64_t count = std::stoll(target.size());
    const auto step = static_cast<std::int64_t>(BytesOf(type));
    if (count * step > kMaxComputedReferenceBytes) {
      item.Refuse("a reference of over 2 GiB has to be a BinaryRaw file");
    }
    const Field source = item.Get(FillTypeOf(item) == "constant" ? "FillValue" : "DataSource");
    const Expression expression(source.AsExpression(), source.path(), "reference");
    const std::vector<std::string> index_name = {"i"};
    expression.RequireNames(index_name);
    Evaluator evaluator(expression, {}, index_name);
    std::string bytes(count * step, '\0');
    const std::span<std::byte> elements = std::as_writable_bytes(std::span(bytes));
    for (std::int64_t i = 0; i < count; ++i) {
      const Operand index = Operand::Integer(i);
      const Operand number = evaluator.EvaluateNumber({&index, 1});
      if (number.is_integer()) {
        StoreInteger(type, number.integer(), &elements[i * step]);
      } else {
        StoreFloat(type, number.number(), &elements[i * step]);
      }
    }
    v1::DataFile& data = *t1_.job.add_data();
    data.set_path(item.path());
    data.set_digest(Sha256Hex(bytes));
    data.set_size_bytes(count * step);
    t1_.file.computed_blobs.emplace(data.digest(), std::move(bytes));
    return data.path();
  }

  void ReadTolerance(const Field& item, v1::Argument& argument) const {
    const std::optional<Field> method = item.Find("ValidationMethod");
    const std::optional<Field> given = item.Find("ValidationThreshold");
    const double threshold = given ? given->AsDouble() : kKttTolerance;
    const std::string word = method ? method->AsWord() : "sidebysidecomparison";
    const bool is_relative = word == "sidebysiderelativecomparison";
    if (method && word == "absolutedifference") {
      t1_.Warn(*method, "the threshold bounds each element's difference here, not their sum");
    } else if (method && !is_relative && word != "sidebysidecomparison") {
      method->RefuseAsNot(
          "SideBySideComparison, SideBySideRelativeComparison or AbsoluteDifference");
    }
    if (IsInteger(ElementTypeNamed(argument.type()).value())) return;  // KTT has them exact too.
    argument.set_rtol(is_relative ? threshold : 0);
    argument.set_atol(is_relative ? kKttTolerance : threshold);
  }

  const T1Reading& t1_;
  Scope sizes_;
  std::map<std::string, int> positions_;  // By the name in the file.
};

// Earlier versions of KTT list the references and their targets apart.
void ReadValidationPairs(const Field& section, T1Arguments& arguments) {
  const std::vector<Field> references = section.Get("ReferenceArguments").Items();
  for (const Field& pair : section.Get("ValidationPairs").Items()) {
    const Field name = pair.Get("ReferenceName");
    const auto reference = std::ranges::find(
        references, name.AsText(), [](const Field& item) { return item.Get("Name").AsText(); });
    if (reference == references.end()) name.RefuseAsNot("the Name of a reference");
    arguments.AddReference(*reference, pair.Get("TargetName"));
  }
}

}  // namespace

void ReadT1Arguments(const T1Reading& t1) {
  T1Arguments arguments(t1);
  if (const auto list = t1.kernel.Find("Arguments")) {
    list->StandFor("arguments");
    for (const Field& item : list->Items()) arguments.Add(item);
  }
  if (const auto list = t1.kernel.Find("ReferenceArguments")) {
    list->StandFor("verify");
    for (const Field& item : list->Items()) arguments.AddReference(item, item.Get("TargetName"));
  }
  if (const auto section = t1.kernel.Find("ReferenceData"))
    ReadValidationPairs(*section, arguments);
  const auto is_output = [](const v1::Argument& one) {
    return one.access() == v1::ACCESS_READ_WRITE;
  };
  if (std::ranges::none_of(t1.job.arguments(), is_output)) {
    t1.Warn(t1.kernel,
            "no argument is WriteOnly or ReadWrite, so a config that computes nonsense can win");
  }
}

}  // namespace tunefleet::formats

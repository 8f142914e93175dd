#include "agent/compilers/opencl/kernel_query.h"

#include <fmt/core.h>

#include <array>
#include <string_view>

#include "agent/inputs/lines.h"

namespace tunefleet::agent {
namespace {

KernelParameter QueryOpenClParameter(cl_kernel kernel, cl_uint index) {
  using Kind = KernelParameter::Kind;
  const auto query = OpenCl().clGetKernelArgInfo;
  KernelParameter parameter{
      .type_name = OpenClText(query, kernel, index, cl_kernel_arg_info{CL_KERNEL_ARG_TYPE_NAME})};
  const auto space = OpenClNumber<cl_kernel_arg_address_qualifier>(
      query, kernel, index, cl_kernel_arg_info{CL_KERNEL_ARG_ADDRESS_QUALIFIER});
  if (parameter.type_name.starts_with("image") && !Mentions(parameter.type_name, "*")) {
    parameter.kind = Kind::kTexture;
  } else if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
    parameter.kind = Kind::kLocal;
  } else if (space == CL_KERNEL_ARG_ADDRESS_GLOBAL || space == CL_KERNEL_ARG_ADDRESS_CONSTANT) {
    parameter.kind = Kind::kPointer;
    const std::string_view name = parameter.type_name;
    const std::optional<NamedType> target = TypeNamed(name.substr(0, name.rfind('*')));
    // Not float4*, through which kernels copy anything in wide pieces.
    if (target && target->lanes == 1) parameter.number = target->number;
  } else if (const std::optional<NamedType> type = TypeNamed(parameter.type_name)) {
    parameter.kind = type->number.is_integer() ? Kind::kInteger : Kind::kFloat;
    if (type->lanes > 1) parameter.kind = Kind::kValue;
    parameter.bytes = type->number.bytes * (type->lanes == 3 ? 4 : type->lanes);
    parameter.number = type->number;
  } else {
    parameter.kind = parameter.type_name == "sampler_t" ? Kind::kOpaque : Kind::kValue;
  }
  return parameter;
}

}  // namespace

KernelInfo QueryOpenClKernel(cl_kernel kernel, cl_device_id device, const std::string& entry) {
  KernelInfo info{.entry = entry, .symbol = entry};
  info.parameters.emplace();
  const auto count =
      OpenClNumber<cl_uint>(OpenCl().clGetKernelInfo, kernel, cl_kernel_info{CL_KERNEL_NUM_ARGS});
  for (cl_uint i = 0; i < count; ++i) info.parameters->push_back(QueryOpenClParameter(kernel, i));
  info.shared_bytes = static_cast<std::int64_t>(
      OpenClNumber<cl_ulong>(OpenCl().clGetKernelWorkGroupInfo, kernel, device,
                             cl_kernel_work_group_info{CL_KERNEL_LOCAL_MEM_SIZE}));
  return info;
}

// OpenCL tells a kernel's required block, so each size is made into one.
void MeasureOpenClStructs(const OpenClBuild& build_with, cl_device_id device,
                          std::span<KernelInfo> kernels) {
  std::vector<KernelParameter*> unmeasured;
  std::string probes;
  for (KernelInfo& kernel : kernels) {
    for (KernelParameter& parameter : kernel.parameters.value()) {
      if (parameter.kind != KernelParameter::Kind::kValue || parameter.bytes != 0) continue;
      probes += fmt::format(
          "\n__kernel __attribute__((reqd_work_group_size(sizeof({}), 1, 1))) "
          "void tunefleet_size_{}(void) {{}}",
          parameter.type_name, unmeasured.size());
      unmeasured.push_back(&parameter);
    }
  }
  const OpenClOwned<cl_program> program = probes.empty() ? nullptr : build_with("\n" + probes);
  for (std::size_t i = 0; program && i < unmeasured.size(); ++i) {
    const std::string name = fmt::format("tunefleet_size_{}", i);
    const OpenClOwned<cl_kernel> probe(
        OpenCl().clCreateKernel(program.get(), name.c_str(), nullptr));
    if (!probe) continue;
    unmeasured[i]->bytes = OpenClNumber<std::array<std::size_t, 3>>(
        OpenCl().clGetKernelWorkGroupInfo, probe.get(), device,
        cl_kernel_work_group_info{CL_KERNEL_COMPILE_WORK_GROUP_SIZE})[0];
  }
}

}  // namespace tunefleet::agent

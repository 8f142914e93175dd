#include "agent/compilers/opencl/kernel_query.h"

#include <array>
#include <string_view>

#include "agent/inputs/lines.h"

namespace tunefleet::agent {
namespace {

struct OpenClScalar {
  std::string_view name;
  KernelParameter::Kind kind;
  std::size_t bytes;
};

constexpr auto kOpenClInteger = KernelParameter::Kind::kInteger;
constexpr auto kOpenClFloat = KernelParameter::Kind::kFloat;

// float2 and double2 are how kernels take complex numbers.
constexpr std::array<OpenClScalar, 13> kOpenClScalars = {{{"char", kOpenClInteger, 1},
                                                          {"uchar", kOpenClInteger, 1},
                                                          {"short", kOpenClInteger, 2},
                                                          {"ushort", kOpenClInteger, 2},
                                                          {"int", kOpenClInteger, 4},
                                                          {"uint", kOpenClInteger, 4},
                                                          {"long", kOpenClInteger, 8},
                                                          {"ulong", kOpenClInteger, 8},
                                                          {"half", kOpenClFloat, 2},
                                                          {"float", kOpenClFloat, 4},
                                                          {"double", kOpenClFloat, 8},
                                                          {"float2", kOpenClFloat, 8},
                                                          {"double2", kOpenClFloat, 16}}};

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
    // Not float4*, through which kernels copy anything in wide pieces.
    if (parameter.type_name == "float*") parameter.float_bytes = sizeof(float);
    if (parameter.type_name == "double*") parameter.float_bytes = sizeof(double);
  }
  for (const OpenClScalar& scalar : kOpenClScalars) {
    if (scalar.name != parameter.type_name) continue;
    parameter.kind = scalar.kind;
    parameter.bytes = scalar.bytes;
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

}  // namespace tunefleet::agent

#include "core/language/language.h"

namespace tunefleet {
namespace {

constexpr std::string_view kCudaMacros = R"(
#define KERNEL __global__ void
#define GLOBAL
#define LONG long long
#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i = (n))
#define LOCAL __shared__
#define BARRIER __syncthreads()
#define THREAD(name, number) threadIdx.name
#define BLOCK(name, number) blockIdx.name
)";

constexpr std::string_view kOpenClMacros = R"(
#define KERNEL __kernel void
#define GLOBAL __global
#define LONG long
#define EACH(i, n) for (int i = get_global_id(0); i < (n); i = (n))
#define LOCAL __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD(name, number) get_local_id(number)
#define BLOCK(name, number) get_group_id(number)
)";

constexpr std::string_view kHostMacros = R"(
#define KERNEL void
#define GLOBAL
#define LONG long long
#define EACH(i, n) for (int i = 0; i < (n); ++i)
)";

}  // namespace

std::span<const Language> Languages() {
  using Syntax = Language::Syntax;
  // Never destroyed, since the library may be in use while its program exits.
  static const auto& languages = *new std::vector<Language>{
      {.name = "cuda",
       .extensions = {".cu", ".cuh"},
       .keywords = {"__global__"},
       .syntax = Syntax::kCxx,
       .backend = "cuda",
       .other_compilers = {"nvcc"},
       .default_architecture = "sm_80",  // Both CUDA 12 and CUDA 13 compile for it.
       .has_symbols = true,
       .has_tensor_maps = true,
       .has_clusters = true,
       .has_cooperative_launches = true,
       .most_vector_alignment = 16,
       .unrolls_by_constants = true,
       .portable_macros = kCudaMacros},
      {.name = "hip",
       .extensions = {".hip", ".hip.cpp"},
       .syntax = Syntax::kCxx,
       .backend = "hip",
       .default_architecture = "gfx90a",
       .has_symbols = true,
       .has_cooperative_launches = true,
       .most_vector_alignment = 32,
       .unrolls_by_constants = true,
       .portable_macros = kCudaMacros},
      {.name = "opencl",
       .extensions = {".cl", ".opencl", ".ocl"},
       .keywords = {"__kernel", "kernel void"},
       .backend = "opencl",
       .compiles_in_context = true,
       .has_local_arguments = true,
       .has_pointers_in_structs = false,
       .most_vector_alignment = 128,
       .pads_vectors_of_three = true,
       .portable_macros = kOpenClMacros},
      {.name = "c", .extensions = {".c"}, .backend = kHostBackend, .portable_macros = kHostMacros},
      {.name = "c++",
       .aliases = {"cpp", "cxx"},
       .extensions = {".cc", ".cpp", ".cxx", ".c++", ".C"},
       .syntax = Syntax::kCxx,
       .backend = kHostBackend,
       .portable_macros = kHostMacros},
      {.name = "fortran",
       .extensions = {".f90", ".f", ".for", ".f77", ".f95", ".f03", ".f08"},
       .syntax = Syntax::kFortran,
       .backend = kHostBackend},
      {.name = "triton",
       .extensions = {".py"},
       .keywords = {"@triton.jit"},
       .syntax = Syntax::kPython,
       .backend = "cuda",
       .other_backends = {"hip"},
       .is_jit = true,
       .compiler_parameters = {"num_warps", "num_stages", "num_ctas", "maxnreg", "waves_per_eu",
                               "matrix_instr_nonkdim", "kpack"},
       .default_architecture = "sm_80",
       .has_tensor_maps = true},
  };
  return languages;
}

}  // namespace tunefleet

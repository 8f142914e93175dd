#include "agent/sandbox/environment.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <string_view>
#include <utility>

#include "core/base/error.h"
#include "core/base/pattern.h"
#include "platform/access/settings.h"

namespace tunefleet::agent {
namespace {

// Each of these lists is patterns, parted by spaces.
constexpr char kAccountVariables[] = "HOME USER LOGNAME XDG_*_HOME XDG_RUNTIME_DIR";

constexpr char kNeededVariables[] =
    // The system, and where software is: LD_LIBRARY_PATH, CPATH, CUDA_HOME, MKLROOT, Boost_DIR.
    "LANG LANGUAGE LC_* TZ LD_* GLIBC_TUNABLES MALLOC_* SSL_CERT_* *_PROXY *PATH *ROOT *_HOME "
    "*_DIR *_PREFIX TUNEFLEET_* "
    // Drivers, and the devices that they show.
    "CUDA* __CUDA* NVIDIA_* __NV_* NVRTC_* CUBLAS* CUDNN_* NCCL_* OCL_* OPENCL_* POCL_* OCLGRIND_* "
    "RUSTICL_* AMD_* GPU_* HIP* HSA_* ROC* ZE_* ZES_* IGC_* NEO* CL_CONFIG_* ONEAPI_* SYCL_* "
    // Compilers, build tools and their run-time libraries.
    "CC CXX CPP FC F77 F90 AR AS LD *FLAGS *LIBS GCC_* GFORTRAN_* NVCC_* NVHPC* NVCOMPILER_* "
    "CMAKE_* "
    "PKG_CONFIG* CCACHE_* *SAN_OPTIONS *_LICENSE_FILE OMP_* GOMP_* KMP_* ACC_* MKL_* OPENBLAS_* "
    "BLIS_* HWLOC_* KOKKOS_* PYTHON* PYENV_* VIRTUAL_ENV JULIA_* RUSTUP_* "
    // Module systems and package managers.
    "MODULE* LOADEDMODULES _LMFILES_ __MODULES_* LMOD_* __LMOD_* _ModuleTable* BASH_ENV "
    "BASH_FUNC_module* BASH_FUNC__module* BASH_FUNC_ml* EBROOT* EBVERSION* SPACK_* CONDA_* NIX_* "
    "CRAY* PE_* "
    // Slurm and MPI.
    "SLURM* PMI* OMPI_* OPAL_* MPI* I_MPI_* MV2_* UCX_* FI_*";

constexpr char kSecretVariables[] =
    "*TOKEN *TOKEN_* *SECRET* *PASSWORD* *PASSWD* *PASSPHRASE* *CREDENTIAL* *JWT* *_KEY *_KEY_* "
    "*APIKEY* *_AUTH *_AUTH_* *_COOKIE";

constexpr char kOwnCredentials[] =
    "TUNEFLEET_*TOKEN* TUNEFLEET_*TLS_* TUNEFLEET_*PASSWORD* TUNEFLEET_DATABASE_URL "
    "CREDENTIALS_DIRECTORY";

bool LooksSecret(const std::string& name, const std::string& value) {
  return IsListed(kSecretVariables, name) || MatchesPattern("*://*:*@*", value);
}

bool IsWanted(const std::string& name, const std::string& value,
              const std::vector<std::string>& also) {
  if (std::ranges::count(also, name) + std::ranges::count(also, "*") > 0) return true;
  const auto matches = [&](const std::string& pattern) { return MatchesPattern(pattern, name); };
  return !LooksSecret(name, value) &&
         (IsListed(kNeededVariables, name) || IsListed(kAccountVariables, name) ||
          std::ranges::any_of(also, matches));
}

}  // namespace

bool IsListed(const char* patterns, const std::string& name) {
  std::istringstream list(patterns);
  for (std::string pattern; list >> pattern;) {
    if (MatchesPattern(pattern, name)) return true;
  }
  return false;
}

bool IsAboutSoftware(const std::string& name) { return IsListed(kNeededVariables, name); }

Variables OwnVariables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

Variables ChooseVariables(const Variables& agents, const std::vector<std::string>& also) {
  Variables chosen;
  for (const auto& [name, value] : agents) {
    if (!IsListed(kOwnCredentials, name) && IsWanted(name, value, also)) chosen[name] = value;
  }
  for (const std::string& item : also) {
    const std::size_t equals = item.find('=');
    const std::string name = item.substr(0, equals);
    if (name.empty()) throw BadInput("--worker-env: an item has no name before its \"=\"");
    if (IsListed(kOwnCredentials, name)) {
      throw BadInput("--worker-env: jobs never get " + name + ", which is the agent's own");
    }
    if (equals != std::string::npos) chosen[name] = item.substr(equals + 1);
  }
  // Also the token under another name, as in the command line that Slurm notes.
  const auto token = agents.find(kTokenVariable);
  if (token != agents.end() && !token->second.empty()) {
    std::erase_if(chosen, [&](const auto& variable) {
      return variable.second.find(token->second) != std::string::npos;
    });
  }
  return chosen;
}

void ForgetHome(Variables& variables) {
  // Python and rustup find what was installed for the user through HOME.
  if (const auto home = variables.find("HOME"); home != variables.end()) {
    std::error_code missing;
    for (const auto& [name, folder] : {std::pair("PYTHONUSERBASE", home->second + "/.local"),
                                       std::pair("RUSTUP_HOME", home->second + "/.rustup")}) {
      if (std::filesystem::exists(folder, missing)) variables.try_emplace(name, folder);
    }
  }
  std::erase_if(variables,
                [](const auto& variable) { return IsListed("HOME XDG_*", variable.first); });
}

void ForgetAccount(Variables& variables) {
  std::erase_if(variables,
                [](const auto& variable) { return IsListed(kAccountVariables, variable.first); });
}

}  // namespace tunefleet::agent

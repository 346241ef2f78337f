#include "analysis/sweep/mpi_communicator.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <format>

#include "base/error.hpp"

namespace fabricast::sweep {
namespace {

struct LauncherEnvironment {
  int rank = 0;
  int world_size = 1;
};

/// Reads the rank and size variables of Open MPI, MPICH and srun, in that order. SLURM_NTASKS is not used,
/// because it is also set in a batch script.
LauncherEnvironment read_launcher_environment() {
  const auto read_integer_variable = [](const char* name) {
    const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets a variable
    return text == nullptr ? 0 : static_cast<int>(std::strtol(text, nullptr, 10));
  };
  for (const auto& [rank, size] :
       {std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), std::pair("PMI_RANK", "PMI_SIZE"),
        std::pair("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")}) {
    if (read_integer_variable(size) > 0) return {read_integer_variable(rank), read_integer_variable(size)};
  }
  return {};
}

std::unique_ptr<MpiCommunicator> load_mpi_communicator(int size) {
  const auto make_error = [&](std::string_view cause, std::string_view fix) {
    return InputError(
        {"sweep"}, std::format("it was started as {} ranks, but {}", size, cause),
        std::format("{}; or add {}, and each process runs a whole sweep", fix, refer_to_option("no_mpi")));
  };
  std::error_code ignored;
  const std::filesystem::path executable_directory =
      std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  // Try the module's path in the build tree first, then its installed path.
  std::filesystem::path module_path = executable_directory / "fabricast-mpi.so";
  if (!exists(module_path, ignored))
    module_path = executable_directory.parent_path() / "lib/fabricast/fabricast-mpi.so";
  if (!exists(module_path, ignored))
    throw make_error(
        "this fabricast has no MPI module",
        "install the package fabricast-mpi, or install MPI's headers (libopenmpi-dev) and build again");
  // RTLD_GLOBAL is required, because Open MPI's plugins resolve the MPI library's symbols in the global
  // scope.
  void* library = dlopen(module_path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* factory_symbol = library == nullptr ? nullptr : dlsym(library, kCommunicatorFactorySymbol);
  if (factory_symbol == nullptr) {
    throw make_error(
        std::format("MPI cannot be loaded: {}", dlerror()),  // NOLINT(concurrency-mt-unsafe): glibc's is safe
        "install the MPI that fabricast was built with (openmpi-bin), or load its environment module");
  }
  std::unique_ptr<MpiCommunicator> communicator(reinterpret_cast<CommunicatorFactory>(factory_symbol)());
  if (!communicator)
    throw make_error("the MPI library lacks MPI_THREAD_SERIALIZED support",
                     "build fabricast with one that has it");
  if (communicator->size() != size) {
    throw make_error(std::format("MPI_COMM_WORLD has size {}", communicator->size()),
                     "use the mpirun of the MPI that fabricast was built with, or srun --mpi=pmix");
  }
  return communicator;
}

}  // namespace

MpiContext initialize_mpi() {
  const LauncherEnvironment environment = read_launcher_environment();
  if (environment.world_size == 1) return {};
  try {
    std::unique_ptr<MpiCommunicator> communicator = load_mpi_communicator(environment.world_size);
    const bool is_root = communicator->get_rank() == 0;
    return {is_root, std::move(communicator)};
  } catch (const InputError&) {
    if (environment.rank == 0) throw;
    return {.is_root = false};
  }
}

}  // namespace fabricast::sweep

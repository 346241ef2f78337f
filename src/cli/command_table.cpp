// The table of commands. Each NAME is defined by make_NAME_command() in NAME_command.cpp.
#include "cli/command.hpp"

#define FABRICAST_FOR_EACH_COMMAND(X) \
  X(init)                             \
  X(compare)                          \
  X(sweep)                            \
  X(simulate)                         \
  X(bench)                            \
  X(measure)                          \
  X(design)                           \
  X(audit)                            \
  X(configure)                        \
  X(tune)                             \
  X(calibrate)                        \
  X(diagnose)                         \
  X(validate)                         \
  X(show)

namespace fabricast::cli {

#define FABRICAST_DECLARE_COMMAND(name) Command make_##name##_command();
FABRICAST_FOR_EACH_COMMAND(FABRICAST_DECLARE_COMMAND)

std::vector<Command> make_commands() {
#define FABRICAST_MAKE_COMMAND(name) make_##name##_command(),
  return {FABRICAST_FOR_EACH_COMMAND(FABRICAST_MAKE_COMMAND)};
}

}  // namespace fabricast::cli

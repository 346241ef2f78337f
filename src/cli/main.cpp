#include <unistd.h>

#include <iostream>
#include <vector>

#include "cli/cli.hpp"
#include "cli/signals.hpp"

int main(int argc, char** argv) {
  const std::vector<std::string> tokens(argv + 1, argv + argc);
  return fabricast::cli::run_with_signal_handlers(
      [&] { return fabricast::cli::run_cli(tokens, {std::cout, std::cerr, isatty(STDERR_FILENO) == 1}); });
}

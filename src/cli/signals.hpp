// Handling of SIGINT, SIGTERM and SIGHUP.
#pragma once

#include <functional>

namespace fabricast::cli {

/// Runs `program` and returns its status. On a signal, `program` is unwound so that its temporary files are
/// removed, and the signal is then re-raised with its default action. Call only from main(), because it
/// installs process-wide handlers.
int run_with_signal_handlers(const std::function<int()>& program);

}  // namespace fabricast::cli

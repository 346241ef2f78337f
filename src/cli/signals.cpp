#include "cli/signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "base/interruption.hpp"

namespace fabricast::cli {
namespace {

/// Delay after which SIGALRM re-raises the received signal if the program has not unwound, for example during
/// a blocking read that does not poll the stop token.
constexpr unsigned kUnwindTimeoutSeconds = 2;

/// State of the signal handlers, which can access only static storage.
struct SignalState {
  std::stop_source stop_source;
  std::atomic<int> received_signal = 0;
};

SignalState& get_signal_state() {
  static SignalState state;
  return state;
}

void reraise_signal(int /*unused*/) {
  const int signal_number = get_signal_state().received_signal;
  std::signal(signal_number, SIG_DFL);
  std::raise(signal_number);
}

/// Records the first `signal_number`, requests a stop and schedules SIGALRM after kUnwindTimeoutSeconds.
/// request_stop() is a single atomic write, because no stop callbacks are registered.
void on_termination_signal(int signal_number) {
  if (get_signal_state().received_signal.exchange(signal_number) != 0) return;
  get_signal_state().stop_source.request_stop();
  std::signal(SIGALRM, reraise_signal);
  alarm(kUnwindTimeoutSeconds);
}

}  // namespace

int run_with_signal_handlers(const std::function<int()>& program) {
  const InterruptScope interrupt_scope(get_signal_state().stop_source.get_token());
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that was ignored at startup, such as SIGHUP under nohup, remains ignored.
    if (std::signal(signal_number, on_termination_signal) == SIG_IGN) std::signal(signal_number, SIG_IGN);
  }
  int status = 0;
  try {
    status = program();
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): only a signal causes it
  }
  if (get_signal_state().received_signal != 0) reraise_signal(0);
  return status;
}

}  // namespace fabricast::cli

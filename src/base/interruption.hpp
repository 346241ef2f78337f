// Cooperative cancellation from another thread, used by the Python binding on Ctrl-C.
//
// The stop token is thread-local and not simulation state: it affects no result, and long loops can poll it
// without an extra parameter. Code that starts threads must propagate the token to them.
#pragma once

#include <stop_token>
#include <utility>

namespace fabricast::inline base {

/// Thrown on cancellation. It does not derive from std::exception, so error handlers do not catch it.
struct Interrupted {};

/// Installs `token` as the calling thread's stop token for the lifetime of the scope.
class InterruptScope {
 public:
  explicit InterruptScope(std::stop_token token)
      : previous_token_(std::exchange(get_stop_token(), std::move(token))) {}
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope() { get_stop_token() = std::move(previous_token_); }

  static std::stop_token get_current_token() { return get_stop_token(); }
  /// Throws Interrupted if a stop has been requested.
  static void throw_if_stop_requested() {
    if (get_stop_token().stop_requested()) throw Interrupted();
  }

 private:
  static std::stop_token& get_stop_token() {
    thread_local std::stop_token token;
    return token;
  }

  std::stop_token previous_token_;
};

}  // namespace fabricast::inline base

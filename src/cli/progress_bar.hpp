#pragma once

#include <chrono>
#include <ostream>

namespace fabricast::cli {

/// Terminal progress bar. It is not shown until `initial_delay` has elapsed, and is cleared on destruction.
class ProgressBar {
 public:
  using Clock = std::chrono::steady_clock;

  explicit ProgressBar(std::ostream& terminal, Clock::duration initial_delay = std::chrono::seconds(1))
      : terminal_(terminal), next_render_time_(Clock::now() + initial_delay) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void update_progress(double fraction);
  void clear();

 private:
  std::ostream& terminal_;
  Clock::time_point next_render_time_;
  bool is_visible_ = false;
};

}  // namespace fabricast::cli

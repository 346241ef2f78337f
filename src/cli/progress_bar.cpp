#include "cli/progress_bar.hpp"

#include <algorithm>
#include <format>
#include <string>
#include <utility>

namespace fabricast::cli {

void ProgressBar::clear() {
  if (std::exchange(is_visible_, false)) terminal_ << "\r\x1b[K" << std::flush;
}

void ProgressBar::update_progress(double fraction) {
  const Clock::time_point now = Clock::now();
  if (now < next_render_time_) return;
  next_render_time_ = now + std::chrono::milliseconds(100);
  is_visible_ = true;
  constexpr int kWidth = 40;
  fraction = std::clamp(fraction, 0.0, 1.0);
  const std::string filled(static_cast<std::size_t>(fraction * kWidth), '#');
  terminal_ << std::format("\rsimulating [{:<{}}] {:3.0f}%", filled, kWidth, fraction * 100) << std::flush;
}

}  // namespace fabricast::cli

#include "sim/tasks.hpp"

#include <gmock/gmock.h>

#include "support/error_matchers.hpp"

namespace fabricast::sim {
namespace {

TEST(Tasks, RethrowsLowestIndexError) {
  const auto run_task = [](int index, const ProgressCallback& /*unused*/) {
    if (index >= 3) throw InputError({}, std::to_string(index), "");
  };
  EXPECT_THAT(get_error_message([&] { run_tasks(50, {.thread_count = 2}, run_task); }),
              testing::StartsWith("3\n"));
}

}  // namespace
}  // namespace fabricast::sim

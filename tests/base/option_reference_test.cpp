#include "base/option_reference.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace fabricast::inline base {
namespace {

TEST(OptionReference, SubstitutesEveryOptionPlaceholderInWarning) {
  Warnings warnings([](std::string_view name) { return std::string(name) + "="; });
  warnings.add({refer_to_option("seeds")}, "1 < 2 > 0; give " + refer_to_option("grow_to"));
  EXPECT_EQ(warnings.get_messages(), std::vector<std::string>{"seeds=: 1 < 2 > 0; give grow_to="});
}

}  // namespace
}  // namespace fabricast::inline base

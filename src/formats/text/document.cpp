#include "formats/text/document.hpp"

#include <format>
#include <utility>

#include "base/strings.hpp"

namespace fabricast::formats {

const DocumentNode* DocumentNode::find_member(std::string_view member) const {
  const DocumentNode* last = nullptr;
  for (const DocumentNode& child : children) {
    if (is_same_name(child.key, member)) last = &child;
  }
  return last;
}

InputError make_nesting_error(Location location) {
  return InputError(std::move(location),
                    std::format("tables and lists nest more than {} deep", kMaxNestingDepth),
                    "check that this is the right file");
}

}  // namespace fabricast::formats

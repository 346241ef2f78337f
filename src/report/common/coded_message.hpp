// A user-facing message with a stable, machine-readable code.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/common/json_document.hpp"

namespace fabricast::report {

struct CodedMessage {
  /// Kebab-case identifier that does not change when the text of `message` changes.
  std::string_view code;
  std::string message;
};

/// Returns a JSON array of the `message` strings of `messages`, without their codes.
inline Json make_messages_json(std::span<const CodedMessage> messages) {
  return to_json_array(messages, [](const CodedMessage& item) { return item.message; });
}

/// Returns a JSON array with one {`code`, `message`} object per element of `messages`.
inline Json make_coded_messages_json(std::span<const CodedMessage> messages) {
  return to_json_array(messages, [](const CodedMessage& item) {
    return Json{{"code", item.code}, {"message", item.message}};
  });
}

}  // namespace fabricast::report

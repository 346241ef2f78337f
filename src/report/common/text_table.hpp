// Table formatting and word wrapping for terminal output.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fabricast::report {

using TextRow = std::vector<std::string>;

/// Formats `rows` as aligned columns. `alignment` has one character per column: 'l' for left-aligned or 'r'
/// for right-aligned.
std::string format_table(const std::vector<TextRow>& rows, std::string_view alignment,
                         std::string_view indent = "");

/// Wraps `text` at kMaxLineWidth (100) columns. The first line starts with `prefix`; the other lines are
/// indented by the length of `prefix`.
std::string format_paragraph(std::string_view text, std::string_view prefix = "");

}  // namespace fabricast::report

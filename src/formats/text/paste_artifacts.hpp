// Removes the control characters and markup that terminals, editors and web pages insert into pasted text.
#pragma once

#include <string>

namespace fabricast::formats {

/// Converts line endings to LF and no-break spaces to spaces. Removes zero-width spaces, terminal escape
/// sequences, other control characters except tabs, and an enclosing Markdown fence. Preserves line numbers.
void remove_paste_artifacts(std::string& text);

}  // namespace fabricast::formats

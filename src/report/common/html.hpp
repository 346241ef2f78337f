// Generation of self-contained HTML pages, with automatic escaping of untrusted text.
#pragma once

#include <format>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace fabricast::report {

/// HTML markup. A string that is converted to Html is escaped for use as element text or as a quoted
/// attribute value.
class Html {
 public:
  Html() = default;
  // NOLINTBEGIN(google-explicit-constructor): escaping is the safe default
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}
  // NOLINTEND(google-explicit-constructor)
  /// Wraps `markup` without escaping. Never pass user input.
  static Html from_trusted_markup(std::string markup);

  Html& operator+=(const Html& other);
  friend Html operator+(Html a, const Html& b) { return a += b; }
  const std::string& get_markup() const { return markup_; }
  bool empty() const { return markup_.empty(); }

 private:
  std::string markup_;
};

/// Formats `pattern` like std::format. `pattern` is trusted markup; each string in `values` is HTML-escaped.
template <class... Values>
Html format_html(std::string_view pattern, const Values&... values) {
  [[maybe_unused]] const auto escape_value = []<class T>(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      return value;
    } else {
      return Html(value).get_markup();
    }
  };
  return [&](const auto&... escaped) {
    return Html::from_trusted_markup(std::vformat(pattern, std::make_format_args(escaped...)));
  }(escape_value(values)...);
}

using HtmlRow = std::vector<Html>;

/// Renders `rows` as a table whose header is the first row. `alignment` has one character per column: 'l'
/// (left), 'r' (right) or 'w' (wrapped text). The table scrolls horizontally on a narrow screen.
Html render_html_table(const std::vector<HtmlRow>& rows, std::string_view alignment);
Html render_html_list(const std::vector<std::string>& items);
Html render_html_section(std::string_view heading, const Html& body);
Html render_html_figure(const Html& graphic, std::string_view caption);

/// Embeds `json` in a script element, to be read with JSON.parse(document.getElementById(id).textContent).
Html render_json_script(std::string_view id, std::string_view json);

/// Page-specific CSS and JavaScript, in addition to the common stylesheet assets/page.css.
struct PageAssets {
  std::string_view stylesheet;
  /// JavaScript source that is placed at the end of the page body.
  std::string_view script;
};

/// Renders a complete page from `title`, `body` and `assets`, with a Content Security Policy that blocks all
/// network requests.
std::string render_html_page(std::string_view title, const Html& body, const PageAssets& assets = {});

}  // namespace fabricast::report

#include "report/common/html.hpp"

#include <format>

#include "base/strings.hpp"
#include "report/common/assets.hpp"
#include "report/common/text_table.hpp"

namespace fabricast::report {

Html::Html(std::string_view text) {
  // Process one line at a time, because sanitize_text() would also replace newlines.
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    if (start > 0) markup_ += '\n';
    for (const char character : sanitize_text(text.substr(start, end - start))) {
      if (!std::string_view("&<>\"'").contains(character)) {
        markup_ += character;
      } else {
        markup_ += std::format("&#{};", static_cast<int>(character));
      }
    }
    start = end + 1;
  }
}

Html Html::from_trusted_markup(std::string markup) {
  Html result;
  result.markup_ = std::move(markup);
  return result;
}

Html& Html::operator+=(const Html& other) {
  markup_ += other.markup_;
  return *this;
}

Html render_html_table(const std::vector<HtmlRow>& rows, std::string_view alignment) {
  Html head;
  Html body;
  for (const HtmlRow& row : rows) {
    const bool is_header = &row == &rows.front();
    Html cells;
    for (std::size_t column = 0; column < row.size(); ++column) {
      cells += format_html("<{0} class={1}>{2}</{0}>", is_header || column == 0 ? "th" : "td",
                           alignment.substr(column, 1), row[column]);
    }
    (is_header ? head : body) += format_html("<tr>{}</tr>\n", cells);
  }
  return format_html("<div class=scroll><table><thead>{}</thead><tbody>\n{}</tbody></table></div>\n", head,
                     body);
}

Html render_html_list(const std::vector<std::string>& items) {
  Html list;
  for (const std::string& item : items) list += format_html("<li>{}</li>\n", item);
  return format_html("<ul>\n{}</ul>\n", list);
}

Html render_html_section(std::string_view heading, const Html& body) {
  return format_html("<section>\n<h2>{}</h2>\n{}</section>\n", heading, body);
}

Html render_html_figure(const Html& graphic, std::string_view caption) {
  return format_html("<figure>\n{}<figcaption>{}</figcaption></figure>\n", graphic, caption);
}

Html render_json_script(std::string_view id, std::string_view json) {
  // In JSON, '<' occurs only inside strings, so replacing it with its Unicode escape preserves the value.
  std::string escaped;
  for (const char character : json) escaped += character == '<' ? "\\u003c" : std::string_view(&character, 1);
  return format_html("<script type=\"application/json\" id=\"{}\">{}</script>\n", id,
                     Html::from_trusted_markup(std::move(escaped)));
}

std::string render_html_page(std::string_view title, const Html& body, const PageAssets& assets) {
  const Html style = Html::from_trusted_markup(
      std::format("<style>\n{}{}</style>", get_page_stylesheet(), assets.stylesheet));
  const Html script = Html::from_trusted_markup(
      assets.script.empty() ? "" : std::format("<script>\n{}</script>\n", assets.script));
  return format_html(get_page_template(), title, style, body, script).get_markup();
}

}  // namespace fabricast::report

#include "report/common/document_writer.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "base/strings.hpp"

namespace fabricast::report {
namespace {

class HtmlWriter : public DocumentWriter {
 public:
  void write_title(std::string_view subtitle, std::string_view text) override {
    body_ += format_html("<p class=eyebrow>{}</p>\n<h1>{}</h1>\n", subtitle, text);
  }
  void write_highlights(std::span<const Highlight> highlights) override {
    Html cards;
    for (const Highlight& highlight : highlights)
      cards += format_html("<div class=card>{}<b>{}</b>{}</div>\n", highlight.label, highlight.value,
                           highlight.note);
    body_ += format_html("<div class=cards>\n{}</div>\n", cards);
  }
  void write_section(std::string_view heading) override {
    body_ += format_html(std::exchange(is_section_open_, true) ? "</section>\n<section>\n<h2>{}</h2>\n"
                                                               : "<section>\n<h2>{}</h2>\n",
                         heading);
  }
  void write_subheading(std::string_view heading) override { body_ += format_html("<h3>{}</h3>\n", heading); }
  void write_paragraph(std::string_view text) override { body_ += format_html("<p>{}</p>\n", text); }
  void write_note(std::string_view text) override { body_ += format_html("<p class=note>{}</p>\n", text); }
  void write_list(const std::vector<std::string>& items) override {
    body_ += items.empty() ? Html() : render_html_list(items);
  }
  void write_table(const std::vector<TextRow>& rows, std::string_view alignment) override {
    std::vector<HtmlRow> cells;
    cells.reserve(rows.size());
    for (const TextRow& row : rows) cells.emplace_back(row.begin(), row.end());
    body_ += render_html_table(cells, alignment);
  }
  void write_code_block(std::string_view text) override { body_ += format_html("<pre>{}</pre>\n", text); }
  void begin_collapsible(std::string_view summary, bool include_in_print) override {
    body_ += format_html("<details class={}><summary>{}</summary>\n", include_in_print ? "printed" : "screen",
                         summary);
  }
  void end_collapsible() override { body_ += format_html("</details>\n"); }
  void write_graphic(const Html& markup) override { body_ += markup; }
  std::string finish_document() override {
    return body_.get_markup() + (is_section_open_ ? "</section>\n" : "");
  }

 private:
  Html body_;
  bool is_section_open_ = false;
};

class MarkdownWriter : public DocumentWriter {
 public:
  void write_title(std::string_view subtitle, std::string_view text) override {
    append_block("# " + escape_markdown(text));
    write_note(subtitle);
  }
  void write_highlights(std::span<const Highlight> highlights) override {
    for (const Highlight& highlight : highlights)
      text_ += std::format("- {}: **{}** ({})\n", escape_markdown(highlight.label),
                           escape_markdown(highlight.value), escape_markdown(highlight.note));
    text_ += '\n';
  }
  void write_section(std::string_view heading) override { append_block("## " + escape_markdown(heading)); }
  void write_subheading(std::string_view heading) override {
    append_block("### " + escape_markdown(heading));
  }
  void write_paragraph(std::string_view text) override { append_block(escape_markdown(text)); }
  void write_note(std::string_view text) override {
    append_block(std::format("*{}*", escape_markdown(text)));
  }
  void write_list(const std::vector<std::string>& items) override {
    for (const std::string& item : items) text_ += std::format("- {}\n", escape_markdown(item));
    if (!items.empty()) text_ += '\n';
  }
  void write_table(const std::vector<TextRow>& rows, std::string_view alignment) override {
    for (const TextRow& row : rows) {
      for (const std::string& cell : row) text_ += std::format("| {} ", escape_markdown(cell));
      text_ += "|\n";
      if (&row != &rows.front()) continue;
      for (const char column_alignment : alignment.substr(0, row.size()))
        text_ += column_alignment == 'r' ? "|--:" : "|---";
      text_ += "|\n";
    }
    text_ += '\n';
  }
  void write_code_block(std::string_view text) override {
    std::string fence = "```";
    while (text.contains(fence)) fence += '`';
    append_block(std::format("{0}\n{1}\n{0}", fence, trim_whitespace(text)));
  }
  void begin_collapsible(std::string_view summary, bool /*printed*/) override { write_subheading(summary); }
  void end_collapsible() override {}
  void write_graphic(const Html& /*markup*/) override {}
  std::string finish_document() override { return text_.substr(0, text_.size() - 1); }

 private:
  void append_block(const std::string& markdown) { text_ += markdown + "\n\n"; }

  std::string text_;
};

}  // namespace

std::string escape_markdown(std::string_view text) {
  std::string escaped;
  for (const char character : sanitize_text(trim_whitespace(text))) {
    const bool opens_block = escaped.find_first_not_of("0123456789") == std::string::npos &&
                             std::string_view(escaped.empty() ? "-+=" : ")").contains(character);
    if (opens_block || std::string_view("\\`*_[]<>|#&~$").contains(character)) escaped += '\\';
    escaped += character;
  }
  return escaped;
}

std::unique_ptr<DocumentWriter> make_html_writer() { return std::make_unique<HtmlWriter>(); }
std::unique_ptr<DocumentWriter> make_markdown_writer() { return std::make_unique<MarkdownWriter>(); }

}  // namespace fabricast::report

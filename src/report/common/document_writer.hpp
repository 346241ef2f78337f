// Interface for writing a document as HTML or Markdown. All text arguments are escaped.
#pragma once

#include <memory>
#include <span>

#include "report/common/html.hpp"
#include "report/common/text_table.hpp"

namespace fabricast::report {

/// A summary metric, rendered as a card in HTML and as a list item in Markdown.
struct Highlight {
  std::string label;
  std::string value;
  std::string note;
};

class DocumentWriter {
 public:
  virtual ~DocumentWriter() = default;

  virtual void write_title(std::string_view subtitle, std::string_view text) = 0;
  virtual void write_highlights(std::span<const Highlight> highlights) = 0;
  virtual void write_section(std::string_view heading) = 0;
  virtual void write_subheading(std::string_view heading) = 0;
  virtual void write_paragraph(std::string_view text) = 0;
  /// Writes `text` as a de-emphasized note.
  virtual void write_note(std::string_view text) = 0;
  /// Writes a bulleted list, or nothing if `items` is empty.
  virtual void write_list(const std::vector<std::string>& items) = 0;
  /// `rows` and `alignment` have the same meaning as in render_html_table().
  virtual void write_table(const std::vector<TextRow>& rows, std::string_view alignment) = 0;
  virtual void write_code_block(std::string_view text) = 0;
  /// Starts a block titled `summary` that is collapsed on screen by default and ends at end_collapsible(). A
  /// printed page includes it only if `include_in_print` is true.
  virtual void begin_collapsible(std::string_view summary, bool include_in_print) = 0;
  virtual void end_collapsible() = 0;
  /// Writes `markup` to an HTML document. Markdown output omits it, so the caller must also write the same
  /// values as a table.
  virtual void write_graphic(const Html& markup) = 0;

  /// Returns the document. For HTML, this is only the page body.
  virtual std::string finish_document() = 0;
};

std::unique_ptr<DocumentWriter> make_html_writer();
std::unique_ptr<DocumentWriter> make_markdown_writer();

/// Escapes the Markdown syntax characters in `text`, including `$`, which opens a formula on GitHub.
std::string escape_markdown(std::string_view text);

}  // namespace fabricast::report

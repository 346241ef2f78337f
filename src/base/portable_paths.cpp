#include "base/portable_paths.hpp"

#include <algorithm>
#include <cctype>
#include <set>

namespace fabricast::inline base {
namespace {

bool is_file_name_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_' || character == '-';
}

/// Returns false if the match at `start` is a substring of a longer path or of a URL.
bool is_complete_path(std::string_view text, std::size_t start, std::size_t length) {
  if (start + length < text.size() && is_file_name_character(text[start + length])) return false;
  if (start == 0) return true;
  const char previous = text[start - 1];
  const bool follows_escape = start >= 2 && text[start - 2] == '\\' && (previous == 'n' || previous == 't');
  return follows_escape || (!is_file_name_character(previous) && previous != '.' && previous != '/');
}

/// Returns the shortest suffix of `path` that starts at a slash and that no other entry of `paths` ends with.
/// It stops at the directory that `path` has in common with all other entries of its file name, which
/// distinguishes nothing.
std::string get_unique_suffix(const std::string& path, const std::set<std::string>& paths) {
  const std::string_view file_name = std::string_view(path).substr(path.rfind('/'));
  for (std::size_t slash = path.rfind('/'); slash > 0; slash = path.rfind('/', slash - 1)) {
    const std::string_view parent = std::string_view(path).substr(0, slash + 1);
    const std::string_view suffix = std::string_view(path).substr(slash);
    const bool is_unique =
        std::ranges::count_if(paths, [&](const std::string& other) { return other.ends_with(suffix); }) == 1;
    const bool is_common_parent = std::ranges::all_of(paths, [&](const std::string& other) {
      return !other.ends_with(file_name) || other.starts_with(parent);
    });
    if (is_unique || is_common_parent) return std::string(suffix);
  }
  return path;
}

}  // namespace

std::filesystem::path resolve_path(const std::filesystem::path& path) {
  std::error_code ignored;
  return weakly_canonical(absolute(path.empty() ? "." : path, ignored), ignored);
}

std::optional<std::filesystem::path> find_path_within(const std::filesystem::path& path,
                                                      const std::filesystem::path& directory) {
  std::filesystem::path relative = resolve_path(path).lexically_relative(resolve_path(directory));
  if (relative.empty() || *relative.begin() == "..") return std::nullopt;
  return relative;
}

PortablePaths::PortablePaths(std::span<const std::filesystem::path> inputs,
                             const std::optional<std::filesystem::path>& output_file) {
  std::set<std::string> paths;
  for (const std::filesystem::path& input : inputs) {
    std::string path = input.string();
    path.erase(path.find_last_not_of('/') + 1);
    if (input.is_absolute() && !path.empty()) paths.insert(std::move(path));
  }
  // Removes each path that has an ancestor directory in `paths`, because the ancestor's mapping covers it. A
  // trace directory may contain thousands of files.
  std::erase_if(paths, [&](const std::string& path) {
    for (std::size_t slash = path.rfind('/'); slash > 0; slash = path.rfind('/', slash - 1)) {
      if (paths.contains(path.substr(0, slash))) return true;
    }
    return false;
  });
  for (const std::string& path : paths) {
    const auto within = output_file ? find_path_within(path, output_file->parent_path()) : std::nullopt;
    std::string relative =
        within && *within != "." ? "./" + within->string() : "..." + get_unique_suffix(path, paths);
    // Distinct paths to the same file need distinct relative paths, so that the mapping is reversible.
    while (std::ranges::contains(mappings_, relative, &PathMapping::relative_path)) relative.insert(0, "./");
    mappings_.push_back({path, std::move(relative)});
  }
  // Reverses `mappings_` into descending order, so that replace_paths() matches a path before any of its
  // prefixes.
  std::ranges::reverse(mappings_);
}

std::string PortablePaths::replace_paths(std::string_view text, std::string PathMapping::* from,
                                         std::string PathMapping::* to, const EscapeFunction& escape) const {
  std::string result(text);
  for (const PathMapping& mapping : mappings_) {
    const std::string pattern = escape ? escape(mapping.*from) : mapping.*from;
    const std::string replacement = escape ? escape(mapping.*to) : mapping.*to;
    for (std::size_t start = result.find(pattern); start != std::string::npos;
         start = result.find(pattern, start + 1)) {
      if (is_complete_path(result, start, pattern.size())) result.replace(start, pattern.size(), replacement);
    }
  }
  return result;
}

std::string PortablePaths::to_relative(std::string_view text, const EscapeFunction& escape) const {
  return replace_paths(text, &PathMapping::absolute_path, &PathMapping::relative_path, escape);
}

std::string PortablePaths::to_absolute(std::string_view text, const EscapeFunction& escape) const {
  return replace_paths(text, &PathMapping::relative_path, &PathMapping::absolute_path, escape);
}

}  // namespace fabricast::inline base

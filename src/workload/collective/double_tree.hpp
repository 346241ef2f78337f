// NCCL's double binary tree over nodes (src/graph/trees.cc). An interior node of one tree is a leaf of the
// other.
//
//   0---------------8          The second tree is the mirror image for an even node count,
//            ______/ \___      and is shifted by one for an odd node count.
//           4            10
//         2   6         9  11
//        1 3 5 7
#pragma once

#include <optional>

namespace fabricast::workload {

struct TreeParent {
  int node_index = 0;
  /// (n + 1) / 2, where n is the size of the child's subtree in a full tree; 1 for a leaf.
  int subtree_span = 1;
};

/// Returns the parent of `node` in tree `tree_index` (0 or 1), or nullopt for the root.
constexpr std::optional<TreeParent> find_tree_parent(int node_count, int tree_index, int node) {
  const bool mirrored = tree_index == 1 && node_count % 2 == 0;
  const int shift = tree_index == 1 && !mirrored ? 1 : 0;
  const int position = mirrored ? node_count - 1 - node : (node - shift + node_count) % node_count;
  if (position == 0) return std::nullopt;
  const int lowest_bit = position & -position;
  const int full_tree_parent = (position ^ lowest_bit) | (2 * lowest_bit);
  const int parent = full_tree_parent < node_count ? full_tree_parent : position ^ lowest_bit;
  return TreeParent{mirrored ? node_count - 1 - parent : (parent + shift) % node_count, lowest_bit};
}

}  // namespace fabricast::workload

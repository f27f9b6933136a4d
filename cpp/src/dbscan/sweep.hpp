// Visits each pair of blocks that may hold neighbours, once, closest in the tree first.
//
// A pass keeps a one-word note on every node from the blocks up, by which the sweep skips whole pairs of
// nodes. Notes are read and written without locks: an old one must only make a pass do more work.
#pragma once

#include <cstdint>

#include "dbscan/reach.hpp"

namespace covey::density {

class Pass {
 public:
  Pass() = default;
  virtual ~Pass() = default;
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

  /// `from` comes before `to`, or is it. A block meets itself first, while no other thread touches it.
  virtual void visit(TreeNode from, TreeNode to, Worker& worker) = 0;

  virtual std::uint32_t note_on_block(TreeNode block) = 0;
  virtual std::uint32_t note_on_parent(std::uint32_t left, std::uint32_t right) = 0;
  /// Whether further visits could change this note.
  virtual bool may_change(std::uint32_t note) const = 0;
  virtual bool can_skip(std::uint32_t a, std::uint32_t b) = 0;
};

void sweep(const Reach& reach, Pass& pass, const char* stage, Team& team);

}  // namespace covey::density

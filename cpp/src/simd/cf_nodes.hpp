// The nodes of a CF-tree as they lie in memory, for the tree and for its kernels.
//
// A node is one block: a header, what a search reads, and the entries. With few columns a search reads the
// means, a column after another. With many, each entry has a record of its own outside the node, with its
// mean and a float32 copy, the screen, and a search reads pointers to the screens. A nearly empty node then
// takes little memory, and a split moves no means.
//
// The functions here are static so that a kernel's copy stays its own (see lanes.hpp).
#pragma once

#include <cstddef>
#include <cstdint>

namespace covey::simd {

/// The most columns that a tree with its means in columns can have.
constexpr std::size_t kCfMostColumns = 8;

/// A node's slots are a multiple of this. Unused ones hold a far point, which is never the nearest.
constexpr std::size_t kCfRun = 8;
constexpr double kCfFar = 1e150;
constexpr float kCfFarScreen = 1e30F;

struct alignas(64) CfNode {
  std::size_t size;
  CfNode* next_leaf;
};

/// An entry without its mean. Nothing asks for the radius of an inner entry, so only leaves keep a scatter.
struct CfEntry {
  double weight;
  union {
    double scatter;
    CfNode* child;
  };
  std::uint64_t batch;  ///< the last one that changed the entry
  double* record;       ///< null where means are in columns
};

struct CfLayout {
  std::size_t cols;
  std::size_t fan_out;  ///< a node has room for one entry more, which it holds until it is split
  bool in_columns;
  std::size_t padded_cols;  ///< the length of a mean or a row as kernels take it, filled up with zeros
  std::size_t slots;
  std::uint64_t slot_bits;  ///< a mask that covers every slot number
  std::size_t entries_at;   ///< in bytes from the header
  std::size_t record_bytes;
  const double* origin;  ///< a screen is (mean − origin) × scale
  double scale;
};

template <class T>
static inline T* part_of(CfNode* node, std::size_t offset) {
  return reinterpret_cast<T*>(reinterpret_cast<char*>(node) + offset);
}

static inline double* means_of(CfNode* node) { return part_of<double>(node, sizeof(CfNode)); }

static inline float** screens_of(CfNode* node) { return part_of<float*>(node, sizeof(CfNode)); }

static inline float* screen_in(double* record, const CfLayout& layout) {
  return reinterpret_cast<float*>(record + layout.padded_cols);
}

static inline CfEntry* entries_of(CfNode* node, const CfLayout& layout) {
  return part_of<CfEntry>(node, layout.entries_at);
}

/// The scatter of two features together (Lang and Schubert 2020), given the squared distance between their
/// means and the second one's share of their weight.
static inline double joint_scatter(double weight, double scatter, double other_scatter, double other_share,
                                   double squared) {
  return scatter + other_scatter + squared * (weight * other_share);
}

}  // namespace covey::simd

// One insert is a chain of dependent searches, one for each level, which would leave the processor mostly
// waiting. But what a row does to an inner node does not depend on what it finds further down, unless a node
// splits. So rows follow each other down the tree one level apart, and each node still meets them in order.
// When a leaf overflows, the rows behind are taken back.
#include "simd/cf_kernels.hpp"

#include "simd/cf_column_nodes.hpp"
#include "simd/cf_screened_nodes.hpp"
#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

template <class Nodes>
class Pipeline {
 public:
  Pipeline(const CfInsertion& job, const CfRows& rows)
      : job_(job), rows_(rows), nodes_(job.layout, job.scratch) {}

  size_t room() const { return job_.room; }

  // At each tick, row `tick - s` is in stage s. The stages are the lowest levels; a row passes the levels
  // above them as it enters.
  COVEY_INLINE size_t run() {
    const size_t stages = lesser(job_.depth, kCfStages);
    const size_t top = job_.depth - stages;
    for (size_t tick = 0; tick < rows_.count + stages - 1; ++tick) {
      size_t first = 0;
      if (tick < rows_.count) {
        nodes_.fetch_row(mean_of(lesser(tick + 2, rows_.count - 1)));
        job_.steps[step_of(tick, 0)].node = job_.root;
        for (size_t level = 0; level < top; ++level) {
          search(tick, level);
          pass(tick, level);
        }
      } else {
        first = tick + 1 - rows_.count;
      }
      // Searches come before stores, whose addresses are known late and could hold up the loads behind them.
      const size_t end = lesser(tick + 1, stages);
      for (size_t s = first; s < end; ++s) search(tick - s, top + s);
      for (size_t s = first; s < lesser(end, stages - 1); ++s) pass(tick - s, top + s);
      if (end == stages && !land(tick + 1 - stages)) {
        for (size_t s = first; s < stages - 1; ++s) take_back(tick - s, top + s + 1);
        return tick + 2 - stages;
      }
    }
    return rows_.count;
  }

 private:
  size_t step_of(size_t row, size_t level) const { return row % kCfStages * job_.depth + level; }
  double* old_mean(size_t step) const { return job_.old_means + step * nodes_.padded_cols(); }
  const double* mean_of(size_t row) const {
    return rows_.means + static_cast<std::ptrdiff_t>(row) * rows_.stride;
  }
  double weight_of(size_t row) const { return rows_.weights != nullptr ? rows_.weights[row] : 1.0; }

  COVEY_INLINE void save(CfNode* node, size_t slot) const {
    if (job_.journal != nullptr) job_.save(job_.journal, node, slot);
  }

  COVEY_INLINE void search(size_t row, size_t level) const {
    CfStep& step = job_.steps[step_of(row, level)];
    step.slot = nodes_.nearest(step.node, mean_of(row));
  }

  // Adds the row to the inner entry that it chose.
  COVEY_INLINE void pass(size_t row, size_t level) const {
    const size_t at = step_of(row, level);
    CfStep& step = job_.steps[at];
    CfEntry& entry = entries_of(step.node, job_.layout)[step.slot];
    if (entry.batch != job_.batch) save(step.node, step.slot);
    job_.steps[at + 1].node = entry.child;
    nodes_.fetch_node(entry.child);
    const double weight = weight_of(row);
    const double total = entry.weight + weight;
    step.weight = entry.weight;
    entry.weight = total;
    nodes_.move(step.node, step.slot, mean_of(row), weight / total, old_mean(at));
  }

  // Lets the subcluster that the row chose absorb it, or starts a new one. False if the caller must step in.
  COVEY_INLINE bool land(size_t row) {
    const size_t at = step_of(row, job_.depth - 1);
    CfNode* leaf = job_.steps[at].node;
    const size_t slot = job_.steps[at].slot;
    CfEntry* entries = entries_of(leaf, job_.layout);
    const double weight = weight_of(row);
    const double own_scatter = rows_.scatters != nullptr ? rows_.scatters[row] : 0.0;
    const double total = entries[slot].weight + weight;
    const double share = weight / total;
    const double scatter = joint_scatter(entries[slot].weight, entries[slot].scatter, own_scatter, share,
                                         nodes_.squared(leaf, slot, mean_of(row)));
    if (scatter <= job_.squared_threshold * total) {
      if (entries[slot].batch != job_.batch) save(leaf, slot);
      entries[slot].weight = total;
      entries[slot].scatter = scatter;
      nodes_.move(leaf, slot, mean_of(row), share, old_mean(at));
      return true;
    }
    save(leaf, leaf->size);
    entries[leaf->size] = {weight, {own_scatter}, job_.batch};
    nodes_.set(leaf, leaf->size, mean_of(row));
    ++leaf->size;
    --job_.room;
    return leaf->size <= job_.layout.fan_out && job_.room > 0;
  }

  COVEY_INLINE void take_back(size_t row, size_t levels) const {
    for (size_t at = step_of(row, 0); at < step_of(row, levels); ++at) {
      const CfStep& step = job_.steps[at];
      entries_of(step.node, job_.layout)[step.slot].weight = step.weight;
      nodes_.set(step.node, step.slot, old_mean(at));
    }
  }

  // Copies, which no store into a node can alias.
  CfInsertion job_;
  const CfRows rows_;
  const Nodes nodes_;
};

template <class Nodes>
size_t insert_into(CfInsertion& job, const CfRows& rows) {
  Pipeline<Nodes> pipeline(job, rows);
  const size_t inserted = pipeline.run();
  job.room = pipeline.room();
  return inserted;
}

size_t insert(CfInsertion& job, const CfRows& rows) {
  auto* chosen = insert_into<ScreenedNodes>;
  if (job.layout.in_columns) {
    with_constant<kCfMostColumns>(job.layout.cols,
                                  [&](auto cols) { chosen = insert_into<ColumnNodes<cols()>>; });
  }
  return chosen(job, rows);
}

void set_mean(const CfLayout& layout, CfNode* node, size_t slot, const double* mean) {
  if (!layout.in_columns) return ScreenedNodes(layout, nullptr).set(node, slot, mean);
  for (size_t j = 0; j < layout.cols; ++j) means_of(node)[j * layout.col_stride + slot] = mean[j];
}

void distances(const CfColumns& columns, const double* mean, double* out) {
  constexpr size_t width = kLanes<double>;
  for (size_t i = 0; i < columns.length; i += width) Doubles(0.0).store_unaligned(out + i);
  for (size_t j = 0; j < columns.cols; ++j) {
    const Doubles value(mean[j]);
    const double* column = columns.values + j * columns.length;
    for (size_t i = 0; i < columns.length; i += width) {
      const Doubles difference = value - load(column + i);
      (load(out + i) + difference * difference).store_unaligned(out + i);
    }
  }
}

void farthest(const CfColumns& columns, size_t first, double* out) {
  constexpr size_t width = kLanes<double>;
  constexpr size_t vectors = kCfRun / width;
  Doubles largest[vectors];
  for (Doubles& lanes : largest) lanes = Doubles(0.0);
  for (size_t others = first; others < columns.length; others += width) {
    Doubles sums[kCfRun];  // for each of `width` others, the vectors of the run
    COVEY_UNROLL
    for (size_t i = 0; i < kCfRun; ++i) sums[i] = Doubles(0.0);
    size_t j = 0;
    do {
      const double* column = columns.values + j * columns.length;
      COVEY_UNROLL
      for (size_t i = 0; i < kCfRun; ++i) {
        const Doubles difference = load(column + first + i % vectors * width) - column[others + i / vectors];
        sums[i] += difference * difference;
      }
    } while (++j < columns.cols);
    COVEY_UNROLL
    for (size_t i = 0; i < kCfRun; ++i) largest[i % vectors] = xsimd::max(largest[i % vectors], sums[i]);
  }
  for (size_t v = 0; v < vectors; ++v) largest[v].store_unaligned(out + v * width);
}

constexpr CfKernels make_table() { return {kLanes<float>, insert, set_mean, distances, farthest}; }

}  // namespace

COVEY_DEFINE_KERNELS(CfKernels, make_table);

}  // namespace covey::simd

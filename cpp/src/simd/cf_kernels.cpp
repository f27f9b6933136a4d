// One insert is a chain of dependent searches, one for each level, which would leave the processor mostly
// waiting. But what a row does to an inner node does not depend on what it finds further down, unless a node
// splits. So rows follow each other down the tree a few levels apart, and each node still meets them in
// order. When a leaf overflows, the rows behind are taken back.
#include "simd/cf_kernels.hpp"

#include "simd/cf_column_nodes.hpp"
#include "simd/cf_screened_nodes.hpp"
#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

template <class Nodes>
class Pipeline {
 public:
  Pipeline(const CfInsertion& job, const CfRows& rows) : job_(job), rows_(rows), nodes_(job) {}

  size_t room() const { return job_.room; }

  // At each tick, row `tick - s` passes the levels of stage s. The first stage may have fewer than the
  // others.
  COVEY_INLINE size_t run() {
    const size_t depth = job_.depth;
    if constexpr (Nodes::kInColumns) {
      if (depth == 1 && job_.root->size > 1 && job_.root->size * nodes_.padded_cols() <= 96)
        return run_on_guesses();
    }
    const size_t levels = (depth + job_.stages - 1) / job_.stages;
    const size_t stages = (depth + levels - 1) / levels;
    const size_t missing = stages * levels - depth;
    for (size_t tick = 0; tick < rows_.count + stages - 1; ++tick) {
      if (tick < rows_.count) enter(tick);
      const size_t first = tick < rows_.count ? 0 : tick + 1 - rows_.count;
      const size_t end = lesser(tick + 1, stages);
      for (size_t i = 0; i < levels; ++i) {
        // Searches come before stores, whose addresses are known late and could hold up the loads behind
        // them.
        const size_t from = greater<size_t>(first, i < missing ? 1 : 0);
        const size_t inner_end = lesser(end, i + 1 < levels ? stages : stages - 1);
        for (size_t s = from; s < end; ++s) search(tick - s, s * levels + i - missing);
        for (size_t s = from; s < inner_end; ++s) pass(tick - s, s * levels + i - missing, s + 1 < stages);
      }
      if (end == stages && !land(tick + 1 - stages, job_.steps[step_of(tick + 1 - stages, depth - 1)].slot)) {
        for (size_t s = first; s < stages - 1; ++s) take_back(tick - s, (s + 1) * levels - missing);
        return tick + 2 - stages;
      }
    }
    return rows_.count;
  }

 private:
  // With one level there is nothing to overlap, so each row is searched twice: early, for a guess, and in its
  // turn. The guess nearly always stands, and the processor lands the row on it while the second search runs.
  COVEY_INLINE size_t run_on_guesses() {
    for (size_t row = 0; row < rows_.count; ++row) {
      CfStep& step = job_.steps[step_of(row, 0)];
      step.node = job_.root;
      if (const size_t slot = nodes_.nearest(job_.root, mean_of(row), 0); slot != step.slot) step.slot = slot;
      const size_t later = row + kCfStages - 1;
      if (later < rows_.count)
        job_.steps[step_of(later, 0)].slot = nodes_.nearest(job_.root, mean_of(later), 0);
      const volatile size_t& guess = step.slot;  // or the compiler would use the slot that it knows is equal
      if (!land(row, guess)) return row + 1;
    }
    return rows_.count;
  }

  size_t step_of(size_t row, size_t level) const { return row % kCfStages * job_.depth + level; }
  double* old_mean(size_t step) const { return job_.old_means + step * nodes_.padded_cols(); }
  const double* mean_of(size_t row) const {
    return rows_.means + static_cast<std::ptrdiff_t>(row) * rows_.stride;
  }
  double weight_of(size_t row) const { return rows_.weights != nullptr ? rows_.weights[row] : 1.0; }

  COVEY_INLINE void save(CfNode* node, size_t slot) const {
    if (job_.journal != nullptr) job_.save(job_.journal, node, slot);
  }

  COVEY_INLINE void enter(size_t row) {
    nodes_.fetch_row(mean_of(lesser(row + 2, rows_.count - 1)));
    job_.steps[step_of(row, 0)].node = job_.root;
    if (job_.depth > 1 || job_.root->size > 1) nodes_.enter(mean_of(row), row % kCfStages);
  }

  COVEY_INLINE void search(size_t row, size_t level) const {
    CfStep& step = job_.steps[step_of(row, level)];
    step.slot = nodes_.nearest(step.node, mean_of(row), row % kCfStages);
  }

  // Adds the row to the inner entry that it chose.
  COVEY_INLINE void pass(size_t row, size_t level, bool may_be_taken_back) const {
    const size_t at = step_of(row, level);
    CfStep& step = job_.steps[at];
    CfEntry& entry = entries_of(step.node, job_.layout)[step.slot];
    if (entry.batch != job_.batch) save(step.node, step.slot);
    job_.steps[at + 1].node = entry.child;
    nodes_.fetch_node(entry.child);
    for (size_t slot = 0; slot < 6; slot += 2) prefetch(entries_of(entry.child, job_.layout) + slot);
    const double weight = weight_of(row);
    const double total = entry.weight + weight;
    step.weight = entry.weight;
    entry.weight = total;
    nodes_.move(step.node, step.slot, mean_of(row), weight / total,
                may_be_taken_back ? old_mean(at) : nullptr);
  }

  // Lets the subcluster that the row chose absorb it, or starts a new one. False if the caller must step in.
  COVEY_INLINE bool land(size_t row, size_t slot) {
    CfNode* leaf = job_.steps[step_of(row, job_.depth - 1)].node;
    CfEntry* entries = entries_of(leaf, job_.layout);
    const double weight = weight_of(row);
    const double own_scatter = rows_.scatters != nullptr ? rows_.scatters[row] : 0.0;
    const double total = entries[slot].weight + weight;
    const double share = weight / total;
    const auto scatter_at = [&](double squared) {
      return joint_scatter(entries[slot].weight, entries[slot].scatter, own_scatter, share, squared);
    };
    const double scatter = scatter_at(nodes_.squared(leaf, slot, mean_of(row)));
    const double most = job_.squared_threshold * total;
    bool fits = scatter <= most;
    if constexpr (!Nodes::kInColumns) {
      if (nodes_.are_close(scatter, most))
        fits = scatter_at(nodes_.reference(leaf, slot, mean_of(row))) <= most;
    }
    if (fits) {
      if (entries[slot].batch != job_.batch) save(leaf, slot);
      entries[slot].weight = total;
      entries[slot].scatter = lesser(scatter, most);
      nodes_.move(leaf, slot, mean_of(row), share, nullptr);
      return true;
    }
    save(leaf, leaf->size);
    auto* record = reinterpret_cast<double*>(job_.records);
    entries[leaf->size] = {weight, {own_scatter}, job_.batch, record};
    if (record != nullptr) {
      screens_of(leaf)[leaf->size] = screen_in(record, job_.layout);
      job_.records += job_.layout.record_bytes;
    }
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
  Nodes nodes_;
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

void set_record(const CfLayout& layout, double* record, const double* mean) {
  ScreenedNodes(layout, {}).set_record(record, mean);
}

void transpose_records(const CfEntry* entries, size_t count, const CfColumns& given) {
  constexpr size_t width = kLanes<double>;
  const CfColumns columns = given;
  for (size_t first = 0; first < columns.length; first += width) {
    const double* means[width];
    unrolled<width>([&](size_t i) { means[i] = entries[lesser(first + i, count - 1)].record; });
    for (size_t j = 0; j < columns.cols; j += width) {
      Doubles square[width];
      unrolled<width>([&](size_t i) { square[i] = load(means[i] + j); });
      transpose(square);
      unrolled<width>(
          [&](size_t i) { square[i].store_aligned(columns.values + (j + i) * columns.length + first); });
    }
  }
}

void distances(const CfColumns& columns, const double* mean, double* out) {
  constexpr size_t width = kLanes<double>;
  for (size_t first = 0; first < columns.length; first += kCfRun) {
    Doubles sums[kCfRun / width];
    unrolled<kCfRun / width>([&](size_t v) { sums[v] = Doubles(0.0); });
    for (size_t j = 0; j < columns.cols; ++j) {
      unrolled<kCfRun / width>([&](size_t v) {
        const Doubles difference = mean[j] - load(columns.values + j * columns.length + first + v * width);
        sums[v] += difference * difference;
      });
    }
    unrolled<kCfRun / width>([&](size_t v) { sums[v].store_unaligned(out + first + v * width); });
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

void bound_farthest(const CfLayout& layout, const CfEntry* entries, size_t count, size_t first, float* lower,
                    float* upper) {
  ScreenedNodes(layout, {}).bound_farthest(entries, count, first, lower, upper);
}

constexpr CfKernels make_table() {
  return {kLanes<float>, insert, set_record, transpose_records, distances, farthest, bound_farthest};
}

}  // namespace

COVEY_DEFINE_KERNELS(CfKernels, make_table);

}  // namespace covey::simd

#include "search/duplicates.hpp"

#include <limits>
#include <utility>

#include "core/polling.hpp"

namespace covey {
namespace {

using Id = std::uint32_t;
constexpr Id kNone = std::numeric_limits<Id>::max();

// The points that share the top bits of their hash with another, which all duplicates do. Two bit sets find
// them without the cache misses of a table.
std::vector<Id> suspects_among(const Buffer<Id>& hashes, Team& team) {
  struct Word {
    std::uint32_t once = 0;
    std::uint32_t twice = 0;
  };
  std::vector<Word> words(hashes.size() / 4 + 1);
  const auto word_of = [&](Id hash) -> Word& { return words[std::uint64_t{hash} * words.size() >> 32]; };
  for (const Id hash : hashes) {
    Word& word = word_of(hash);
    word.twice |= word.once & 1U << hash % 32;
    word.once |= 1U << hash % 32;
  }
  team.poll();
  std::vector<Id> suspects(hashes.size());
  std::size_t count = 0;
  for (Id point = 0; point < hashes.size(); ++point) {
    suspects[count] = point;
    count += word_of(hashes[point]).twice >> hashes[point] % 32 & 1U;
  }
  suspects.resize(count);
  return suspects;
}

}  // namespace

Duplicates duplicates_among(const Buffer<Id>& hashes, const std::function<bool(Id, Id)>& are_equal,
                            std::vector<double>& weights, Team& team) {
  Duplicates found;
  const std::vector<Id> suspects = suspects_among(hashes, team);
  std::vector<Id> table(2 * suspects.size() + 1, kNone);
  for_each_polling(suspects.size(), team, [&](std::size_t i) {
    const Id row = suspects[i];
    std::size_t slot = std::uint64_t{hashes[row]} * table.size() >> 32;
    while (table[slot] != kNone && !(hashes[table[slot]] == hashes[row] && are_equal(table[slot], row)))
      slot = slot + 1 == table.size() ? 0 : slot + 1;
    if (table[slot] == kNone) table[slot] = row;
    if (table[slot] != row) found.copies.push_back({table[slot], row});
  });
  if (found.copies.empty()) return found;

  weights.resize(hashes.size(), 1);
  for (const auto& [first, row] : found.copies) weights[first] += std::exchange(weights[row], 0);
  for (Id row = 0; row < hashes.size(); ++row) {
    if (weights[row] == 0) continue;
    weights[found.firsts.size()] = weights[row];
    found.firsts.push_back(row);
  }
  weights.resize(found.firsts.size());
  return found;
}

Duplicates duplicates_among(const DataView& points, std::vector<double>& weights, Team& team) {
  return points.visit([&](const auto& view) {
    Buffer<Id> hashes(view.rows);
    team.for_blocks({view.rows, rows_per_task(4 * view.cols)},
                    [&](std::size_t begin, std::size_t end, std::size_t) {
                      for (std::size_t row = begin; row < end; ++row) hashes[row] = hash_row(view, row);
                    });
    const auto are_equal = [&](Id a, Id b) {
      std::size_t j = 0;
      while (j < view.cols && view(a, j) == view(b, j)) ++j;
      if (view.cols > 256) team.poll();
      return j == view.cols;
    };
    return duplicates_among(hashes, are_equal, weights, team);
  });
}

}  // namespace covey

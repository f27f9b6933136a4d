#include "agnes/duplicates.hpp"

namespace covey::hierarchy {
namespace {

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

Duplicates::Duplicates(const Buffer<Id>& hashes, const std::function<bool(Id, Id)>& are_equal,
                       std::vector<double>& weights, Team& team) {
  const std::vector<Id> suspects = suspects_among(hashes, team);
  std::vector<Id> table(2 * suspects.size() + 1, kNone);
  for_each_polling(suspects.size(), team, [&](std::size_t i) {
    const Id row = suspects[i];
    std::size_t slot = std::uint64_t{hashes[row]} * table.size() >> 32;
    while (table[slot] != kNone && !(hashes[table[slot]] == hashes[row] && are_equal(table[slot], row)))
      slot = slot + 1 == table.size() ? 0 : slot + 1;
    if (table[slot] == kNone) table[slot] = row;
    if (table[slot] != row) merges.push_back({table[slot], row, 0});
  });
  if (merges.empty()) return;

  weights.resize(hashes.size(), 1);
  for (const Merge& merge : merges) weights[merge.a] += std::exchange(weights[merge.b], 0);
  for (Id row = 0; row < hashes.size(); ++row) {
    if (weights[row] == 0) continue;
    weights[firsts.size()] = weights[row];
    firsts.push_back(row);
  }
  weights.resize(firsts.size());
}

}  // namespace covey::hierarchy

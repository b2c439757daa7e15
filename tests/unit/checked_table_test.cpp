// What cordond takes from a worker as a table.
#include <cstring>
#include <random>

#include "scene.h"
#include "worker_tables.h"

namespace cordon {
namespace {

class CheckedTables : public Scene {
 protected:
  struct Answer {
    std::vector<uint32_t> words;
    TablePatch patch;
  };

  [[nodiscard]] Answer answer_for(const std::string& tmpdir) {
    context.variables[kTmpdirVariable] = tmpdir;
    const PatchedTable made =
        cache_.compile(load({"workspace", "network.allow = ['10.0.0.0/8']"}), one_mount(), {serials});
    const std::span<const uint32_t> words = made.base->table().words();
    return {{words.begin(), words.end()}, made.patch};
  }

  // Empty if it is refused.
  [[nodiscard]] std::vector<uint32_t> stored(const Answer& answer, bool is_admin_layer = false) const try {
    return words_of({std::make_shared<const CheckedTemplate>(answer.words, is_admin_layer),
                     answer.patch,
                     serials,
                     {{{5, 6}, CORDON_READ}},
                     3});
  } catch (const Error&) {
    return {};
  }

  // Table reads as the hooks do, and throws where they would leave the table.
  void expect_no_way_out(const std::vector<uint32_t>& words) {
    const Table table(words);
    for (const std::string& name : {path(".git/config"), path("a/b.key"), path("~/.ssh/id"), path("/tmp/x"),
                                    path("/tmp/cordon-0123456789/x")})
      EXPECT_NO_THROW(
          static_cast<void>(table.folder_move(table.state_of({1, name}), table.state_of({1, name}, true))));
  }

  std::map<uint32_t, uint32_t> serials = {{1, 77}};

 private:
  TableCache cache_;
};

TEST_F(CheckedTables, EachGetsTheDescriptorsAndTheRevisionThatCordondGives) {
  for (const char* tmpdir : {"/tmp/cordon-0123456789", "/tmp/cordon-abcdefabcd"}) {
    const std::vector<uint32_t> words = stored(answer_for(tmpdir));
    ASSERT_FALSE(words.empty());
    cordon_table header{};
    std::memcpy(&header, words.data(), sizeof(header));
    EXPECT_EQ(header.revision, 3U);
    EXPECT_EQ(header.inherited.count, 1U);
    EXPECT_EQ(std::vector(words.begin() + header.inherited.offset, words.end()),
              (std::vector<uint32_t>{5, 6, CORDON_READ}));
  }
}

TEST_F(CheckedTables, OneThatIsBoundOtherwiseIsRefused) {
  const Answer good = answer_for("/tmp/cordon-0123456789");
  EXPECT_FALSE(stored(good).empty());
  EXPECT_TRUE(stored(good, true).empty());
  EXPECT_TRUE(stored({{good.words.begin(), good.words.end() - 1}}).empty());
  EXPECT_TRUE(stored({}).empty());
  serials[1]++;
  EXPECT_TRUE(stored(good).empty());
}

TEST_F(CheckedTables, APatchChangesNothingButMatchers) {
  Answer answer = answer_for("/tmp/cordon-0123456789");
  cordon_table header{};
  std::memcpy(&header, answer.words.data(), sizeof(header));
  const uint32_t first = kWordsIn<cordon_table>;
  const uint32_t end = first + header.states * kWordsIn<cordon_state>;
  const auto takes = [&](uint32_t word, uint32_t root) {
    answer.patch.roots = {{word, root}};
    return !stored(answer).empty();
  };
  for (uint32_t word = 0; word < first + kWordsIn<cordon_state>; word++)
    EXPECT_EQ(takes(word, 0), word == first + 4 || word == first + 5) << word;
  EXPECT_TRUE(takes(end - 4, 0));
  for (const uint32_t beyond : {end + 4, end + 5, UINT32_MAX}) EXPECT_FALSE(takes(beyond, 0)) << beyond;
  const size_t last_node =
      answer.words.size() + answer.patch.cells.size() - header.cells - CORDON_SYMBOL_COUNT;
  EXPECT_TRUE(takes(first + 4, last_node));
  EXPECT_FALSE(takes(first + 4, last_node + 1));
}

TEST_F(CheckedTables, NoneThatPassesLeadsOutOfItself) {
  const Answer good = answer_for("/tmp/cordon-0123456789");
  std::mt19937 random(1);
  std::array<size_t, 2> outcomes{};
  for (int round = 0; round < 3000; round++) {
    Answer answer = good;
    std::vector<uint32_t>& part = round % 3 == 0 ? answer.patch.cells : answer.words;
    // The header and the first states are on every path's way.
    part.at(random() % (round % 3 == 1 ? 200 : part.size())) ^= 1U << random() % 32;
    const std::vector<uint32_t> words = stored(answer);
    outcomes.at(words.empty() ? 0 : 1)++;
    if (!words.empty()) expect_no_way_out(words);
  }
  EXPECT_GT(std::ranges::min(outcomes), 100U);
}

}  // namespace
}  // namespace cordon

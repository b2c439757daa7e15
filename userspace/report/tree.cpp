#include "report/tree.h"

#include <fmt/format.h>

#include <numeric>

#include "report/html.h"

namespace cordon::reporting {
namespace {

constexpr size_t kMostNodesShown = 200;
constexpr size_t kDeepestIndent = 10;
constexpr size_t kNone = Process::kNone;

// Nothing here recurses, since a chain of parents may be as long as the list.
class Tree {
 public:
  explicit Tree(std::vector<Process> processes)
      : processes_(std::move(processes)), nodes_(processes_.size()) {
    break_cycles();
    arrange();
    choose();
  }

  [[nodiscard]] size_t left_out() const { return nodes_.size() - shown_; }

  [[nodiscard]] std::string html(const Period& whole) const {
    std::string markup;
    const Process* previous = nullptr;
    for (const size_t index : order_) {
      if (!nodes_[index].is_shown) continue;
      const Process& process = processes_[index];
      if (previous == nullptr || previous->sandbox_id != process.sandbox_id) {
        markup += fmt::format("<h3>{} {}</h3>\n", text(process.sandbox), code(process.sandbox_id));
      }
      markup += row(index, whole);
      previous = &process;
    }
    return markup;
  }

 private:
  struct Node {
    std::vector<size_t> children;
    size_t depth = 0;
    size_t distance = 0;  // steps down and past elder siblings, so a parent's is always less
    size_t hidden_beneath = 0;
    bool is_shown = false;
  };

  void break_cycles() {
    std::vector<size_t> reached_from(nodes_.size(), kNone);
    for (size_t start = 0; start < nodes_.size(); start++) {
      size_t at = start;
      for (; at != kNone && reached_from[at] == kNone; at = processes_[at].parent) reached_from[at] = start;
      if (at != kNone && reached_from[at] == start) processes_[at].parent = kNone;
    }
  }

  void arrange() {
    std::map<std::string_view, Period> periods;
    for (const Process& process : processes_) periods[process.sandbox_id].include(process.time_us);
    std::vector<size_t> by_time(nodes_.size());
    std::iota(by_time.begin(), by_time.end(), 0);
    std::ranges::stable_sort(by_time, {}, [&](size_t index) {
      const Process& process = processes_[index];
      return std::tie(periods[process.sandbox_id].first_us, process.sandbox_id, process.time_us);
    });
    std::vector<size_t> roots;
    for (const size_t index : by_time) {
      const size_t parent = processes_[index].parent;
      std::vector<size_t>& siblings = parent == kNone ? roots : nodes_[parent].children;
      nodes_[index].distance = siblings.size() + 1;
      siblings.push_back(index);
    }
    for (std::vector<size_t> pending(roots.rbegin(), roots.rend()); !pending.empty();) {
      const Node& node = nodes_[order_.emplace_back(pending.back())];
      pending.pop_back();
      for (const size_t child : std::vector(node.children.rbegin(), node.children.rend())) {
        nodes_[child].depth = node.depth + 1;
        nodes_[child].distance += node.distance;
        pending.push_back(child);
      }
    }
  }

  void choose() {
    std::vector<size_t> wanted = order_;
    std::ranges::stable_sort(wanted, {}, [this](size_t index) {
      return std::pair(UINT64_MAX - processes_[index].counts.against_policy(), nodes_[index].distance);
    });
    for (const size_t index : wanted) {
      for (size_t at = index; at != kNone && !nodes_[at].is_shown && shown_ < kMostNodesShown;
           at = processes_[at].parent) {
        nodes_[at].is_shown = true;
        shown_++;
      }
    }
    for (auto index = order_.rbegin(); index != order_.rend(); ++index) {
      const size_t parent = processes_[*index].parent;
      if (parent == kNone || nodes_[*index].is_shown) continue;
      nodes_[parent].hidden_beneath += nodes_[*index].hidden_beneath + 1;
    }
  }

  [[nodiscard]] std::string row(size_t index, const Period& whole) const {
    const Process& process = processes_[index];
    const Node& node = nodes_[index];
    const bool has_parent = process.parent != kNone && nodes_[process.parent].is_shown;
    const bool follows_exec = has_parent && processes_[process.parent].pid == process.pid;
    std::string remarks;
    if (process.evidence == Process::Evidence::kChild) remarks += badge("plain", "known only as a parent");
    if ((!has_parent || node.depth > kDeepestIndent) && process.ppid != 0) {
      remarks += badge("plain", fmt::format("child of {}", process.ppid));
    }
    if (node.hidden_beneath != 0)
      remarks += badge("plain", fmt::format("{} more beneath", number(node.hidden_beneath)));
    const size_t name_start = process.exe.rfind('/') + 1;
    return fmt::format(
        R"(<div class="process" style="--depth:{}"><div>{}<code><i>{}</i><b>{}</b> {}</code> {}{}</div>)"
        "<small>pid {} · {}</small></div>\n",
        has_parent ? std::min(node.depth, kDeepestIndent) : 0, follows_exec ? "<i>then</i> " : "",
        text(process.exe.substr(0, name_start)),
        process.exe.empty() ? "?" : text(process.exe.substr(name_start)), text(process.arguments),
        badges(process.counts), remarks, process.pid, time_within(whole, process.time_us));
  }

  std::vector<Process> processes_;
  std::vector<Node> nodes_;
  std::vector<size_t> order_;  // parents first, as drawn
  size_t shown_ = 0;
};

}  // namespace

std::string tree_html(const Processes& processes, const Period& whole) {
  const Tree tree(processes.linked());
  std::string markup = tree.html(whole);
  if (tree.left_out() != 0) {
    markup +=
        note(fmt::format("Left out: {}. Those with refusals are shown first, then those nearest the top.",
                         counted(tree.left_out(), "process")));
  }
  if (processes.left_out() != 0) {
    markup += note(fmt::format("Left out: the processes of {}, which came when the tree was full.",
                               counted(processes.left_out(), "event")));
  }
  return markup;
}

}  // namespace cordon::reporting
